-- Which thread runs on each CPU. An idle CPU has no state.
local cpus = {}

for event in trace:events("sched_switch") do
  local cpu, tid = event.cpu, event.fields.next_tid
  if not cpus[cpu] then
    -- The thread that leaves at a CPU's first switch has run since that CPU's first event.
    cpus[cpu] = state:attribute(cpu)
    if event.fields.prev_tid ~= 0 then
      local first = trace:events { cpus = cpu }()
      state:set(cpus[cpu], first.time, tostring(event.fields.prev_tid))
    end
  end
  state:set(cpus[cpu], event.time, tid ~= 0 and tostring(tid) or nil)
end
