#!lua flags=allow-oom
-- KEYS: guards. ARGV: the lease.
for _, guard in ipairs(KEYS) do
  if redis.call('GET', guard) == ARGV[1] then
    redis.call('UNLINK', guard)
  end
end
