#!lua flags=no-writes
-- KEYS: those of BacklogKeys. Returns the format, the numbers of entries, dead letters and bytes,
-- and the ids of the oldest, the newest and the last refused write, or nothing.
local state, stream, _, dead = unpack(KEYS)
-- The user of a follower without write-behind need not be allowed any other of these commands.
if redis.call('TOUCH', state) == 0 then
  return {false, 0, 0, 0, '', '', ''}
end
local format, bytes = unpack(redis.call('HMGET', state, 'format', 'bytes'))
local oldest = redis.call('XRANGE', stream, '-', '+', 'COUNT', 1)[1]
local newest = redis.call('XREVRANGE', stream, '+', '-', 'COUNT', 1)[1]
local refused = redis.call('XREVRANGE', dead, '+', '-', 'COUNT', 1)[1]
return {format, redis.call('XLEN', stream), redis.call('XLEN', dead), math.max(0, bytes or 0),
        oldest and oldest[1] or '', newest and newest[1] or '', refused and refused[2][2] or ''}
