-- Needs --crashes 1. A client that dies between INCR and EXPIRE leaves a counter with no TTL.
local function request()
  local hits = redis.call("INCR", "hits")
  if hits == 1 then redis.call("EXPIRE", "hits", 60) end
  return hits <= 10
end

return {
  clients = { request, request },
  check = function()
    assert(redis.call("TTL", "hits") ~= -1, "the counter never expires, so the user is locked out for good")
  end,
}
