-- Only one XACK of a job answers 1, so one script acknowledges the job and does it.
local function finish(id)
  redis.call("EVAL", [[
    if redis.call("XACK", KEYS[1], "workers", ARGV[1]) == 1 then redis.call("INCR", KEYS[2]) end
  ]], 2, "jobs", "emails", id)
end

local function worker()
  local read = redis.call("XREADGROUP", "GROUP", "workers", "worker", "COUNT", 1, "STREAMS", "jobs", ">")
  if read then finish(read[1][2][1][1]) end
end

local function rescuer()
  local claimed = redis.call("XAUTOCLAIM", "jobs", "workers", "rescuer", 50, "0", "JUSTID")[2]
  if claimed[1] then finish(claimed[1]) end
end

return {
  setup = function()
    redis.call("XGROUP", "CREATE", "jobs", "workers", "0", "MKSTREAM")
    redis.call("XADD", "jobs", "1-0", "to", "ann")
  end,
  clients = { worker, rescuer },
  check = function() assert(redis.call("GET", "emails") == "1", "the job was done twice") end,
}
