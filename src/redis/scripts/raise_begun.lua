#!lua flags=allow-oom
-- KEYS: the watermark. ARGV: the era, then `begun` in sixteen hex digits.
-- The watermark begins "v1 ERA BEGUN".
local header = redis.call('GETRANGE', KEYS[1], 0, 35)
if header:sub(1, 20) == 'v1 ' .. ARGV[1] .. ' ' and header:sub(21) < ARGV[2] then
  redis.call('SETRANGE', KEYS[1], 20, ARGV[2])
end
