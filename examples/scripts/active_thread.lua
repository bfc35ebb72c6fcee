-- Which thread runs on each CPU. An idle CPU has no state.
local function label(tid)
  return tid and tid ~= 0 and tostring(tid) or nil
end

local cpus = {}

for event in trace:events("sched_switch") do
  local cpu = event.cpu
  if not cpus[cpu] then
    -- Until a CPU's first switch, its thread is the one that its events name.
    cpus[cpu] = state:attribute(cpu)
    for early in trace:events { cpus = cpu, end_time = event.time - 1 } do
      if early.tid and label(early.tid) ~= state:get(cpus[cpu]) then
        state:set(cpus[cpu], early.time, label(early.tid))
      end
    end
  end
  state:set(cpus[cpu], event.time, label(event.fields.next_tid))
end
