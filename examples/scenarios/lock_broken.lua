-- The lease may end between GET and DEL, and then the DEL releases the next holder's lock.
local function short_job()
  if redis.call("SET", "lock", "short job", "NX", "PX", 200) then
    if redis.call("GET", "lock") == "short job" then redis.call("DEL", "lock") end
  end
end

-- Takes a lock that does not expire, so only a wrong release can take it away.
local function long_job()
  if redis.call("SET", "lock", "long job", "NX") then
    assert(redis.call("GET", "lock") == "long job", "another client released my lock")
  end
end

return { clients = { short_job, long_job } }
