-- A script compares and deletes in one step, during which nothing expires.
local unlock = redlin.script("scripts/unlock.lua")

local function short_job()
  if redis.call("SET", "lock", "short job", "NX", "PX", 200) then
    redis.call("EVAL", unlock, 1, "lock", "short job")
  end
end

-- Takes a lock that does not expire, so only a wrong release can take it away.
local function long_job()
  if redis.call("SET", "lock", "long job", "NX") then
    assert(redis.call("GET", "lock") == "long job", "another client released my lock")
  end
end

return { clients = { short_job, long_job } }
