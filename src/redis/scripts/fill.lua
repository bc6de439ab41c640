#!lua
-- KEYS: each key and its guard. ARGV: the lease, then for each key what to write (string, hash or guard), the bytes,
-- the TTL in milliseconds, and '' or the guard that gives its origin, with a TTL. Returns how many it stored.
local stored = 0
for index = 0, #KEYS / 2 - 1 do
  local key, guard = KEYS[2 * index + 1], KEYS[2 * index + 2]
  local kind, bytes, ttl, origin, origin_ttl = unpack(ARGV, 5 * index + 2, 5 * index + 6)
  if redis.call('GET', guard) == ARGV[1] then
    redis.call('UNLINK', guard, key)
    if kind == 'hash' then
      local at = 1
      while at <= #bytes do
        local field, value
        field, value, at = struct.unpack('>I4c0I4c0', bytes, at)
        redis.call('HSET', key, field, value)
      end
      redis.call('PEXPIRE', key, ttl)
    else
      redis.call('SET', kind == 'guard' and guard or key, bytes, 'PX', ttl)
    end
    if origin ~= '' then
      redis.call('SET', guard, origin, 'PX', origin_ttl)
    end
    stored = stored + 1
  end
end
return stored
