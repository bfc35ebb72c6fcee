-- Which thread runs on each CPU. An idle CPU has no state.
for event in trace:events("sched_switch") do
  local tid = event.fields.next_tid
  state:set(state:attribute(event.cpu), event.time, tid ~= 0 and tostring(tid) or nil)
end
