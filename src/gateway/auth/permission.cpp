#include "gateway/auth/permission.h"

#include "gateway/commands/replies.h"

namespace freshet::gateway {

void add_permission(redis::Pipeline& pipeline, const std::string& user, const redis::Request& request,
                    const RequestPlan& plan) {
  constexpr std::size_t kLongestOption = 32;
  std::vector<std::string_view> words;
  // Values have no bearing on it.
  for (const std::string& word : request) words.push_back(word.size() > kLongestOption ? std::string_view() : word);
  if (plan.role == CommandRole::lease) words = {"GET", ""};
  if (plan.role == CommandRole::fill) words = {"SET", "", ""};
  const auto ask = [&] {
    pipeline.begin(3 + words.size());
    for (const std::string_view word : {std::string_view("ACL"), {"DRYRUN"}, {user}}) pipeline.argument(word);
    for (const std::string_view word : words) pipeline.argument(word);
  };
  for (const KeyArgument& key : plan.keys) words[key.place] = request[key.place];
  ask();
  bool respelled = false;
  for (const KeyArgument& key : plan.keys) {
    if (!key.match || key.match.key == words[key.place]) continue;
    words[key.place] = key.match.key;
    respelled = true;
  }
  if (respelled) ask();
}

void add_permission_to_get(redis::Pipeline& pipeline, std::string_view user, std::string_view key) {
  pipeline.add({"ACL", "DRYRUN", user, "GET", key});
}

std::string permission_refusal(std::span<const redis::Reply> answers, bool is_own_user) {
  for (const redis::Reply& answer : answers) {
    if (answer.type == redis::Reply::Type::status) continue;
    if (answer.type != redis::Reply::Type::error) return error_reply("NOPERM " + answer.text);
    if (!answer.text.starts_with("NOPERM") && !answer.text.starts_with("ERR unknown")) return error_reply(answer.text);
    // Whoever can log in as the gateway can do all that it does.
    if (is_own_user) continue;
    return error_reply("NOPERM the gateway cannot ask what this user may do. Give the gateway's own user +acl|dryrun.");
  }
  return {};
}

}  // namespace freshet::gateway
