-- How many items wait in each queue, with an arrow from the thread that adds an item to the one
-- that takes it. The events are those of jobs.txt:
--   queue_put: queue=images item=7
--   queue_take: queue=images item=7
local waiting = {}

for event in trace:events("queue_put", "queue_take") do
  local queue, item = event.fields.queue, event.fields.item
  local depth = state:attribute("Queues", queue)
  if event.name == "queue_put" then
    waiting[item] = event
    state:increment(depth, event.time)
  elseif waiting[item] then -- Otherwise it was added before the trace began.
    local put = waiting[item]
    waiting[item] = nil
    state:increment(depth, event.time, -1)
    state:arrow(state:attribute("Threads", put.tid), put.time,
                state:attribute("Threads", event.tid), event.time)
  end
end
