#!lua flags=no-writes
-- ARGV: the watermark, a guard, then keys that rules could match. Returns the commands that this user may not run.
if not redis.acl_check_cmd then
  return redis.error_reply('ERR permissions cannot be checked')
end
local denied = {}
local function need(...)
  local exists, allowed = pcall(redis.acl_check_cmd, ...)
  if not exists then
    denied[#denied + 1] = (...) .. ' (undo its rename-command)'
  elseif not allowed then
    denied[#denied + 1] = table.concat({...}, ' ', 1, math.min(2, select('#', ...)))
  end
end

need('TIME')
need('SCAN', '0')
for _, command in ipairs({'GET', 'MGET', 'TOUCH'}) do
  need(command, ARGV[1])
end
need('SET', ARGV[1], '')
need('GETRANGE', ARGV[1], '0', '0')
need('SETRANGE', ARGV[1], '0', '')
for index = 2, #ARGV do
  need('UNLINK', ARGV[index])
end
return denied
