#!lua flags=allow-oom
-- KEYS: the list of recent changes. ARGV: an entry or '', how many milliseconds to keep, the entry that says that
-- everything may have changed, and 1 if the list that is there cannot be trusted.
local list, entry, keep, everything, broken = KEYS[1], unpack(ARGV)
local time = redis.call('TIME')
local oldest = string.format('%.0f', math.max(0, time[1] * 1000 - keep))
local function append(kind, bytes)
  -- A user who may not append must not leave a list that looks complete.
  if type(redis.pcall('XADD', list, 'MINID', '~', oldest, '*', kind, bytes)) ~= 'string' then
    redis.call('UNLINK', list)
  end
end

if broken == '1' then
  redis.call('UNLINK', list)
end
if redis.call('TOUCH', list) == 0 then
  append('begins', entry:find('^v1\neverything\n') and entry or everything)
elseif entry ~= '' then
  append('follows', entry)
else
  redis.pcall('XTRIM', list, 'MINID', oldest)
end
