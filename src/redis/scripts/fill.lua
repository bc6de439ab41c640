#!lua
-- KEYS: each key and its guard. ARGV: the lease, then for each key which of the two to write (1 or 2), the bytes, and
-- the TTL in milliseconds. Returns how many it stored.
local stored = 0
for index = 0, #KEYS / 2 - 1 do
  local guard = KEYS[2 * index + 2]
  if redis.call('GET', guard) == ARGV[1] then
    redis.call('UNLINK', guard)
    redis.call('SET', KEYS[2 * index + tonumber(ARGV[3 * index + 2])], ARGV[3 * index + 3], 'PX', ARGV[3 * index + 4])
    stored = stored + 1
  end
end
return stored
