-- BullMQ's own scripts, from its package: two workers race for one job, and a third client takes back jobs whose
-- locks have run out. However they stall or crash, the job is in one list, and it completes at most once.
local function with_includes(name, folder, seen)
  if seen[name] then return "" end
  seen[name] = true
  return (redlin.script(folder .. name .. ".lua"):gsub('%-%-%- @include "([^"]+)"', function(path)
    return with_includes(path:match("[^/]+$"), "includes/", seen)
  end))
end

local function call(name, keys, ...)
  local words = { with_includes(name, "", {}), 0 }
  for key in keys:gmatch("%S+") do table.insert(words, "q:" .. key) end
  words[2] = #words - 2
  for _, argument in ipairs({ ... }) do table.insert(words, argument) end
  return redis.call("EVAL", unpack(words))
end

local queue_keys = "wait active prioritized events stalled limiter delayed paused meta pc "

local function worker()
  local options = cmsgpack.pack({
    token = "worker" .. redlin.client(), lockDuration = 30000, keepJobs = { count = -1 }, attempts = 1, maxMetricsSize = "",
  })
  local job = call("moveToActive-11", queue_keys .. "marker", "q:", 1, options)
  if job[1] == 0 then return end
  assert(redlin.fields(job[1]).name == "order")
  local code = call("moveToFinished-14", queue_keys .. "completed " .. job[2] .. " metrics marker",
    job[2], 1, "returnvalue", "null", "completed", "", "q:", options)
  if code ~= 0 then return redlin.reach("a worker loses its lock") end
  assert(redlin.add("completions", 1) == 1, "the job completed twice")
end

-- The first call marks the active jobs, and the second moves those that are still marked and have no lock.
local function stalled_check()
  for _ = 1, 2 do
    local moved = call("moveStalledJobsToWait-9", "stalled wait active stalled-check meta paused marker events repeat",
      5, "q:", 1, 30000)
    if #moved > 0 then redlin.reach("a job is taken back") end
  end
end

return {
  setup = function()
    call("addStandardJob-9", "wait paused meta id completed delayed active events marker",
      cmsgpack.pack({ "q:", "", "order", 1 }), "{}", cmsgpack.pack({ attempts = 1 }))
  end,
  clients = { worker, worker, stalled_check },
  reachable = { "a worker loses its lock", "a job is taken back" },
  invariant = function()
    local places = redis.call("LLEN", "q:wait") + redis.call("LLEN", "q:active") + redis.call("ZCARD", "q:completed")
    assert(places == 1, "the job is in " .. places .. " places")
  end,
}
