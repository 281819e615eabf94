-- INCRBY fails on a closed account when EXEC runs it, and Redis does not undo the DECRBY.
local function transfer()
  redis.call("MULTI")
  redis.call("DECRBY", "alice", 30)
  redis.call("INCRBY", "bob", 30)
  redis.call("EXEC")
end

-- Moves the balance of an account to the vault, and leaves a word in its place.
local function close()
  redis.call("EVAL", [[
    redis.call("INCRBY", KEYS[2], redis.call("GET", KEYS[1]))
    redis.call("SET", KEYS[1], "closed")
  ]], 2, "bob", "vault")
end

return {
  setup = function() redis.call("MSET", "alice", 100, "bob", 0, "vault", 0) end,
  clients = { transfer, close },
  invariant = function()
    local total = 0
    for _, balance in ipairs(redis.call("MGET", "alice", "bob", "vault")) do
      total = total + (tonumber(balance) or 0)
    end
    assert(total == 100, "half a transfer: the total is " .. total)
  end,
}
