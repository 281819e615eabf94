-- The script catches the error and puts the money back, before any other client can look.
local function transfer()
  redis.pcall("EVAL", [[
    redis.call("DECRBY", KEYS[1], ARGV[1])
    local reply = redis.pcall("INCRBY", KEYS[2], ARGV[1])
    if type(reply) == "table" then redis.call("INCRBY", KEYS[1], ARGV[1]) end
    return reply
  ]], 2, "alice", "bob", 30)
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
