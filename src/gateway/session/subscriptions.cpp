#include "gateway/session/subscriptions.h"

#include <algorithm>

#include "base/text.h"
#include "model/guard.h"
#include "redis/resp/framer.h"
#include "redis/resp/resp.h"

namespace freshet::gateway {
namespace {

std::size_t subscription_kind(std::string_view command) {
  if (command.starts_with('P')) return 1;
  return command.starts_with("SS") || command.starts_with("SUN") ? 2 : 0;
}

}  // namespace

void Subscriptions::expect(const redis::Request& request) {
  expected_ = upper_case(request.front());
  missing_ = std::max<std::size_t>(
      1, request.size() > 1 ? request.size() - 1 : names_.at(subscription_kind(expected_)).size());
}

bool Subscriptions::listening() const {
  return monitoring_ || std::ranges::any_of(names_, [](const auto& names) { return !names.empty(); });
}

bool Subscriptions::is_push(std::string_view frame, bool resp3) {
  if (monitoring_ && frame.size() > 1 && frame[0] == '+' && frame[1] >= '0' && frame[1] <= '9') return true;
  const bool may_be = resp3 ? frame.starts_with('>') : !expected_.empty() || listening();
  const auto elements = may_be ? redis::elements_of(frame) : std::nullopt;
  if (!elements || elements->size() < 2) {
    if (!frame.starts_with('>')) expected_.clear();
    return frame.starts_with('>');
  }
  const std::string_view first = elements->front().substr(0, 32);
  const std::string word = upper_case(trim(first.substr(first.find('\n') + 1)));
  if (!word.ends_with("SUBSCRIBE")) return resp3 || word.ends_with("MESSAGE");
  auto& names = names_.at(subscription_kind(word));
  if (word.ends_with("UNSUBSCRIBE")) {
    names.erase(std::string((*elements)[1]));
  } else {
    names.emplace((*elements)[1]);
  }
  if (word != expected_ || --missing_ > 0) return true;
  expected_.clear();
  return false;
}

std::optional<std::string> without_own_keys(std::string_view frame) {
  if (frame.substr(0, 64).find("invalidate\r\n*") == std::string_view::npos) return std::nullopt;
  const auto elements = redis::elements_of(frame);
  auto keys = elements && !elements->empty() ? redis::elements_of(elements->back()) : std::nullopt;
  const auto is_own = [](std::string_view key) { return model::is_own_key(key.substr(key.find('\n') + 1)); };
  if (!keys || std::erase_if(*keys, is_own) == 0) return std::nullopt;
  if (keys->empty()) return "";
  std::string rest(frame.substr(0, frame.size() - elements->back().size()));
  redis::append_header(rest, '*', keys->size());
  for (const std::string_view key : *keys) rest += key;
  return rest;
}

}  // namespace freshet::gateway
