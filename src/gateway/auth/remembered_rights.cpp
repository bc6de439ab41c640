#include "gateway/auth/remembered_rights.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace freshet::gateway {
namespace {

struct ReadCommand {
  CommandRole role;
  std::string_view name;
  bool takes_field;
};
constexpr std::array<ReadCommand, 5> kReadCommands{{{CommandRole::get, "GET", false},
                                                    {CommandRole::mget, "MGET", false},
                                                    {CommandRole::hgetall, "HGETALL", false},
                                                    {CommandRole::hget, "HGET", true},
                                                    {CommandRole::hmget, "HMGET", true}}};

bool has_text(const redis::Reply& list, std::string_view text) {
  return std::ranges::count(list.elements, text, &redis::Reply::text) > 0;
}

}  // namespace

RememberedRights::User RememberedRights::User::of(redis::Reply described) {
  const redis::Reply& flags = redis::field(described, "flags");
  User user{.is_on = has_text(flags, "on"), .needs_no_password = has_text(flags, "nopass")};
  for (const redis::Reply& digest : redis::field(described, "passwords").elements)
    user.password_digests.insert(digest.text);
  // With selectors, the right to a command on one key says nothing of another key.
  const bool is_simple = redis::field(described, "selectors").elements.empty();
  for (std::string_view pattern : split(redis::field(described, "keys").text, ' ')) {
    if (!is_simple || pattern.starts_with("%W~")) continue;
    pattern.remove_prefix(pattern.find('~') + 1);
    const std::size_t special = pattern.find_first_of("*?[\\");
    if (special == std::string_view::npos) user.keys.emplace(pattern);
    if (special + 1 == pattern.size() && pattern.ends_with('*')) user.prefixes.emplace_back(pattern.substr(0, special));
  }
  user.described = std::move(described);
  return user;
}

bool RememberedRights::User::has(std::string_view key) const {
  return keys.contains(key) ||
         std::ranges::any_of(prefixes, [key](const std::string& prefix) { return key.starts_with(prefix); });
}

void RememberedRights::doubt(const std::string& user) {
  users_.erase(user);
  if (user == upstreams_.own_login().user) is_own_doubted_ = true;
}

void RememberedRights::refresh() {
  std::vector<std::string> names = upstreams_.users();
  if (!upstreams_.outages().is_all_down())
    std::erase_if(users_, [&names](const auto& entry) { return !std::ranges::binary_search(names, entry.first); });
  std::erase(names, upstreams_.own_login().user);
  if (may_ask_about_own_) names.push_back(upstreams_.own_login().user);
  for (const auto& [name, user] : users_) names.push_back(name);
  for (const std::string& name : names) ask_about(name);
}

void RememberedRights::ask_about(const std::string& name) {
  if (now() < next_question_ || !asked_.insert(name).second) return;
  const redis::Host host = upstreams_.outages().live_host();
  upstreams_.reading().to(host)->ask(redis::Pipeline().add({"ACL", "GETUSER", name}),
                                     [this, name, host](std::span<redis::Reply> replies) {
                                       asked_.erase(name);
                                       const bool failed = replies.front().type == redis::Reply::Type::error;
                                       if (failed && is_outage(replies.front().text))
                                         return upstreams_.outages().note_down(host);
                                       take(name, std::move(replies.front()));
                                     });
}

void RememberedRights::take(const std::string& name, redis::Reply described) {
  if (name == upstreams_.own_login().user) {
    may_ask_about_own_ = described.type != redis::Reply::Type::error || described.text.starts_with("BUSY");
    if (described.type != redis::Reply::Type::error) own_ = User::of(std::move(described));
    return;
  }
  if (described.type == redis::Reply::Type::error) {
    // Redis logs each refusal.
    next_question_ = now() + std::chrono::minutes(1);
    return doubt_all();
  }
  if (const auto known = users_.find(name); known != users_.end() && known->second.described == described) return;
  const User& user = users_[name] = User::of(described);
  if (user.keys.empty() && user.prefixes.empty()) return;

  const std::string& key = user.prefixes.empty() ? *user.keys.begin() : user.prefixes.front();
  redis::Pipeline questions;
  for (const auto& [role, command, takes_field] : kReadCommands) {
    takes_field ? questions.add({"ACL", "DRYRUN", name, command, key, "field"})
                : questions.add({"ACL", "DRYRUN", name, command, key});
  }
  // The answers count only if the user has stayed the same meanwhile.
  questions.add({"ACL", "GETUSER", name});
  upstreams_.reading()
      .to(upstreams_.outages().live_host())
      ->ask(questions, [this, name](std::span<redis::Reply> replies) {
        const auto known = users_.find(name);
        if (known == users_.end() || known->second.described != replies.back()) return doubt(name);
        for (std::size_t place = 0; place < kReadCommands.size(); ++place) {
          if (replies[place].type == redis::Reply::Type::status)
            known->second.roles.insert(kReadCommands.at(place).role);
        }
      });
}

bool RememberedRights::is_own(const Login& login) const {
  const Login& own = upstreams_.own_login();
  // Comparing digests takes no time that depends on the password.
  return login.user == own.user && login.password.has_value() == own.password.has_value() &&
         sha256(login.password.value_or("")) == sha256(own.password.value_or(""));
}

void RememberedRights::note_verdict(const Login& login, bool admitted) {
  if (login.user == upstreams_.own_login().user && admitted == is_own_refused_ && is_own(login))
    is_own_refused_ = !admitted;
}

bool RememberedRights::admits(const Login& login) const {
  const bool needs_password = needs_password_ && login.user == "default";
  if (is_own(login)) return !is_own_refused_ && (login.password || !needs_password);
  const auto found = users_.find(login.user);
  if (found == users_.end() || !found->second.is_on) return false;
  if (found->second.needs_no_password) return !needs_password;
  return login.password && found->second.password_digests.contains(sha256(*login.password));
}

bool RememberedRights::may_read(const std::string& user, CommandRole role, std::string_view key) const {
  if (user == upstreams_.own_login().user) return !is_own_refused_ && (own_ ? own_->has(key) : !is_own_doubted_);
  const auto found = users_.find(user);
  return found != users_.end() && found->second.roles.contains(role) && found->second.has(key);
}

}  // namespace freshet::gateway
