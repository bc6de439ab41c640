#include "gateway/cluster/cluster_commands.h"

#include <algorithm>

#include "base/random.h"
#include "base/text.h"
#include "gateway/commands/replies.h"
#include "model/guard.h"
#include "redis/resp/framer.h"

namespace freshet::gateway {
namespace {

std::string_view text_of_bulk(std::string_view bulk) {
  const std::size_t begin = bulk.find('\n') + 1;
  return bulk.substr(begin, bulk.size() - begin - 2);
}

void replace_first(std::string& text, std::string_view old, std::string_view next) {
  if (const std::size_t at = text.find(old); at != std::string::npos) text.replace(at, old.size(), next);
}

std::string join_arrays(const std::vector<std::string>& replies) {
  std::size_t count = 0;
  std::string elements;
  for (const std::string& reply : replies) {
    for (const std::string_view element : redis::elements_of(reply).value_or(std::vector<std::string_view>())) {
      ++count;
      elements += element;
    }
  }
  std::string joined;
  redis::append_header(joined, '*', count);
  return joined + elements;
}

/// The replies are arrays of ones and zeros, and so differ only in those.
std::string least_of(const std::vector<std::string>& replies) {
  std::string least = replies.front();
  for (const std::string& reply : replies) {
    for (std::size_t at = 0; at < std::min(least.size(), reply.size()); ++at)
      least[at] = std::min(least[at], reply[at]);
  }
  return least;
}

}  // namespace

bool is_one_of(const redis::Request& request, std::initializer_list<std::string_view> names) {
  constexpr std::size_t kLongestWord = 16;
  const std::string name = upper_case(std::string_view(request[0]).substr(0, kLongestWord));
  return std::ranges::any_of(names, [&](std::string_view known) {
    if (!known.starts_with(name)) return false;
    const std::string_view rest = known.substr(name.size());
    return rest.empty() || (request.size() > 1 && rest == " " + upper_case(request[1].substr(0, kLongestWord)));
  });
}

FanOut fan_out_of(const Command& command, const redis::Request& request) {
  if (!command.takes(request)) return FanOut::one_node;
  const std::vector<std::size_t> places = command.keys_in(request);
  if (places.size() == 1 && command.role != CommandRole::stateful) return FanOut::one_key;
  if (places.empty()) {
    if (is_one_of(request, {"SCAN"})) return FanOut::scan;
    const bool everywhere =
        is_one_of(request, {"DBSIZE", "KEYS", "FLUSHALL", "FLUSHDB", "RANDOMKEY", "SCRIPT LOAD", "SCRIPT FLUSH",
                            "SCRIPT EXISTS", "SCRIPT KILL", "FUNCTION KILL", "FUNCTION LOAD", "FUNCTION DELETE",
                            "FUNCTION FLUSH", "FUNCTION RESTORE"});
    return everywhere ? FanOut::every_node : FanOut::one_node;
  }
  const std::uint16_t slot = model::key_slot(request[places.front()]);
  const bool one_slot =
      std::ranges::all_of(places, [&](std::size_t place) { return model::key_slot(request[place]) == slot; });
  return !one_slot && can_split(command, request) ? FanOut::each_key : FanOut::one_node;
}

bool can_split(const Command& command, const redis::Request& request) {
  return command.takes(request) && is_one_of(request, {"MGET", "MSET", "DEL", "UNLINK", "EXISTS", "TOUCH"});
}

std::vector<redis::Request> split_by_key(const Command& command, const redis::Request& request) {
  std::vector<redis::Request> parts;
  for (const std::size_t place : command.keys_in(request)) {
    redis::Request& part = parts.emplace_back(redis::Request{request.front(), request[place]});
    if (command.role == CommandRole::mset) part.push_back(request[place + 1]);
  }
  return parts;
}

std::string merge_replies(const redis::Request& request, const std::vector<std::string>& replies) {
  if (is_one_of(request, {"SCRIPT KILL", "FUNCTION KILL"})) {
    const auto busy =
        std::ranges::find_if(replies, [](const std::string& reply) { return !reply.starts_with("-NOTBUSY"); });
    return busy == replies.end() ? replies.front() : *busy;
  }
  if (const auto error = std::ranges::find_if(replies, is_error); error != replies.end()) return *error;
  if (is_one_of(request, {"MGET", "KEYS"})) return join_arrays(replies);
  if (is_one_of(request, {"SCRIPT EXISTS"})) return least_of(replies);
  if (is_one_of(request, {"RANDOMKEY"})) {
    std::vector<std::string> keys = replies;
    std::erase_if(keys, [](const std::string& reply) { return reply.starts_with("$-") || reply.starts_with('_'); });
    return keys.empty() ? replies.front() : keys[random_number() % keys.size()];
  }
  if (!replies.front().starts_with(':')) return replies.front();
  std::int64_t sum = 0;
  for (const std::string_view reply : replies) sum += parse_integer<std::int64_t>(trim(reply.substr(1))).value_or(0);
  return integer_reply(sum);
}

std::string cluster_refusal(const redis::Request& request) {
  if (is_one_of(request, {"CLUSTER", "CLUSTERSCAN", "ASKING", "READONLY", "READWRITE"})) {
    return error_reply("ERR This instance has cluster support disabled");
  }
  if (!is_one_of(request, {"WAIT", "WAITAOF", "MONITOR", "SSUBSCRIBE", "HIMPORT", "CLIENT TRACKING", "CLIENT KILL",
                           "CLIENT UNBLOCK", "CLIENT PAUSE", "ACL LOAD", "CONFIG SET", "ACL SETUSER", "ACL DELUSER"})) {
    return {};
  }
  return error_reply(
      "ERR this would reach only one node of the cluster behind the gateway. Send it to the nodes themselves.");
}

std::string as_one_server(const redis::Request& request, std::string_view reply) {
  std::string plain(reply);
  if (is_one_of(request, {"HELLO"})) replace_first(plain, "mode\r\n$7\r\ncluster\r\n", "mode\r\n$10\r\nstandalone\r\n");
  if (is_error(reply) || !is_one_of(request, {"INFO"})) return plain;

  std::string text(text_of_bulk(reply));
  replace_first(text, "_mode:cluster", "_mode:standalone");
  replace_first(text, "cluster_enabled:1", "cluster_enabled:0");
  plain.clear();
  redis::append_header(plain, reply.front(), text.size());
  return plain + text + "\r\n";
}

std::string ScanCursor::carried_on(std::string_view reply, std::size_t nodes) const {
  const auto elements = redis::elements_of(reply);
  if (!elements || elements->size() != 2) return std::string(reply);
  const std::uint64_t next = parse_integer<std::uint64_t>(text_of_bulk(elements->front())).value_or(0);
  std::string carried = "*2\r\n";
  redis::append_bulk(carried, std::to_string(next != 0 ? next * kMostNodes + node : (node + 1) % nodes));
  return carried.append(elements->back());
}

}  // namespace freshet::gateway
