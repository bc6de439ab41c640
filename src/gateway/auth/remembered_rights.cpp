#include "gateway/auth/remembered_rights.h"

#include <fmt/core.h>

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
  User user;
  user.is_on = has_text(flags, "on");
  user.needs_no_password = has_text(flags, "nopass");
  for (const redis::Reply& digest : redis::field(described, "passwords").elements)
    user.password_digests.insert(digest.text);
  // With selectors, or a grant such as +get|item:1, the right to a command on one key says nothing of another key.
  const std::string commands = upper_case(redis::field(described, "commands").text);
  const bool is_simple = redis::field(described, "selectors").elements.empty() &&
                         std::ranges::none_of(kReadCommands, [&commands](const ReadCommand& command) {
                           return commands.find(fmt::format("+{}|", command.name)) != std::string::npos;
                         });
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

bool RememberedRights::Reads::has(std::string_view key) const {
  return keys.contains(key) ||
         std::ranges::any_of(prefixes, [key](const std::string& prefix) { return key.starts_with(prefix); });
}

void RememberedRights::doubt(const std::string& user) {
  const std::lock_guard lock(mutex_);
  users_.erase(user);
  if (user == own_login_.user) is_own_doubted_ = true;
  ++version_;
}

void RememberedRights::doubt_all() {
  const std::lock_guard lock(mutex_);
  users_.clear();
  all_doubted_ = now();
  ++version_;
}

void RememberedRights::refresh(Upstreams& upstreams, Whom whom) {
  const std::lock_guard lock(mutex_);
  for (const std::string& name : users_of_loop_[&upstreams] = upstreams.users()) {
    if (name != own_login_.user && !users_.contains(name)) ask_about(upstreams, name);
  }
  if (whom == Whom::newcomers) return;
  const auto has_left = [this](const auto& user) {
    return std::ranges::none_of(
        users_of_loop_, [&user](const auto& loop) { return std::ranges::binary_search(loop.second, user.first); });
  };
  if (!upstreams.outages().is_all_down()) std::erase_if(users_, has_left);
  if (may_ask_about_own_) ask_about(upstreams, own_login_.user);
  for (const auto& [name, user] : users_) ask_about(upstreams, name);
}

void RememberedRights::ask_about(Upstreams& upstreams, const std::string& name) {
  if (now() < next_question_ || !asked_.insert(name).second) return;
  const redis::Host host = upstreams.outages().live_host();
  const auto answered = [this, &upstreams, name, host, asked = now()](std::span<redis::Reply> replies) {
    const std::lock_guard lock(mutex_);
    asked_.erase(name);
    ++version_;
    const bool failed = replies.front().type == redis::Reply::Type::error;
    if (failed && is_outage(replies.front().text)) return upstreams.outages().note_down(host);
    take(upstreams, name, std::move(replies.front()));
    if (!failed) confirm(upstreams, name, host, asked);
  };
  upstreams.reading().to(host)->ask(redis::Pipeline().add({"ACL", "GETUSER", name}), answered);
}

void RememberedRights::take(Upstreams& upstreams, const std::string& name, redis::Reply described) {
  if (name == own_login_.user) {
    may_ask_about_own_ = described.type != redis::Reply::Type::error || described.text.starts_with("BUSY");
    if (described.type != redis::Reply::Type::error && (!own_ || own_->described != described))
      own_ = User::of(std::move(described));
    return;
  }
  if (described.type == redis::Reply::Type::error) {
    // Redis logs each refusal.
    next_question_ = now() + std::chrono::minutes(1);
    return users_.clear();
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
  upstreams.reading()
      .to(upstreams.outages().live_host())
      ->ask(questions, [this, name](std::span<redis::Reply> replies) {
        const std::lock_guard lock(mutex_);
        ++version_;
        const auto known = users_.find(name);
        if (known == users_.end() || known->second.described != replies.back()) {
          users_.erase(name);
          return;
        }
        for (std::size_t place = 0; place < kReadCommands.size(); ++place) {
          if (replies[place].type == redis::Reply::Type::status)
            known->second.roles.insert(kReadCommands.at(place).role);
        }
      });
}

RememberedRights::User* RememberedRights::find(const std::string& name) {
  if (name == own_login_.user) return own_ ? &*own_ : nullptr;
  const auto found = users_.find(name);
  return found == users_.end() ? nullptr : &found->second;
}

void RememberedRights::confirm(Upstreams& upstreams, const std::string& name, const redis::Host& host, Instant asked) {
  const std::shared_ptr<const redis::Layout> layout = upstreams.primaries().layout();
  const auto others = std::make_shared<std::size_t>(layout->nodes.size() - (layout->has(host) ? 1 : 0));
  if (User* user = find(name); user != nullptr && *others == 0) user->asked = asked;
  const auto answered = [this, name, asked, others](std::span<redis::Reply> replies) {
    const std::lock_guard lock(mutex_);
    User* user = find(name);
    if (user == nullptr || user->described != replies.front() || --*others > 0) return;
    user->asked = asked;
    ++version_;
  };
  for (const redis::Node& node : layout->nodes) {
    if (node.host != host)
      upstreams.reading().to(node.host)->ask(redis::Pipeline().add({"ACL", "GETUSER", name}), answered);
  }
}

bool RememberedRights::is_own(const Login& login) const {
  const Login& own = own_login_;
  // Comparing digests takes no time that depends on the password.
  return login.user == own.user && login.password.has_value() == own.password.has_value() &&
         sha256(login.password.value_or("")) == sha256(own.password.value_or(""));
}

void RememberedRights::note_verdict(const Login& login, bool admitted) {
  const std::lock_guard lock(mutex_);
  if (login.user != own_login_.user || admitted != is_own_refused_ || !is_own(login)) return;
  is_own_refused_ = !admitted;
  ++version_;
}

bool RememberedRights::admits(const Login& login) const {
  const std::lock_guard lock(mutex_);
  const bool needs_password = needs_password_ && login.user == "default";
  if (is_own(login)) return !is_own_refused_ && (login.password || !needs_password);
  const auto found = users_.find(login.user);
  if (found == users_.end() || !found->second.is_on) return false;
  if (found->second.needs_no_password) return !needs_password;
  return login.password && found->second.password_digests.contains(sha256(*login.password));
}

bool RememberedRights::may_read(const std::string& user, CommandRole role, std::string_view key) const {
  const std::lock_guard lock(mutex_);
  if (user == own_login_.user) return !is_own_refused_ && (own_ ? own_->has(key) : !is_own_doubted_);
  const auto found = users_.find(user);
  return found != users_.end() && found->second.roles.contains(role) && found->second.has(key);
}

RememberedRights::Recent RememberedRights::recent(const std::string& user) const {
  const auto of = [this](const User& known) {
    return known.asked > all_doubted_ ? Recent{known, known.asked + std::chrono::seconds(2)} : Recent();
  };
  const std::lock_guard lock(mutex_);
  if (user != own_login_.user) {
    const auto found = users_.find(user);
    return found == users_.end() ? Recent() : of(found->second);
  }
  if (is_own_refused_) return {};
  // It has fetched the copies itself, and whoever can log in as the gateway can do all that it does.
  Recent own = may_ask_about_own_ && own_ ? of(*own_) : Recent{{.prefixes = {""}}, Instant::max()};
  for (const ReadCommand& command : kReadCommands) own.reads.roles.insert(command.role);
  return own;
}

}  // namespace freshet::gateway
