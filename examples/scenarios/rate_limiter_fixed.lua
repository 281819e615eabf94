-- Holds with --crashes 1, and with more. A transaction happens whole or not at all.
local function request()
  redis.call("MULTI")
  redis.call("INCR", "hits")
  redis.call("EXPIRE", "hits", 60, "NX")
  return redis.call("EXEC")[1] <= 10
end

return {
  clients = { request, request },
  check = function()
    assert(redis.call("TTL", "hits") ~= -1, "the counter never expires, so the user is locked out for good")
  end,
}
