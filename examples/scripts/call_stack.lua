-- A call stack for each thread, from a program's own events, such as those of jobs.txt:
--   job_begin: name=resize
--   job_end: name=resize
for event in trace:events("job_begin", "job_end") do
  local stack = state:attribute(event.pid or event.tid, event.tid)
  if event.name == "job_begin" then
    state:push(stack, event.time, event.fields.name)
  else
    state:pop(stack, event.time)
  end
end
state:color("retry", "#d9534f")
