#!lua flags=allow-oom
-- KEYS: the requests. ARGV: one request's record, which ends in a newline.
local waiting = redis.call('GET', KEYS[1]) or 'v1\n'
if #waiting < 524288 and not waiting:find('\n' .. ARGV[1], 1, true) then
  redis.call('SET', KEYS[1], waiting .. ARGV[1], 'PX', 10000)
end
return 0
