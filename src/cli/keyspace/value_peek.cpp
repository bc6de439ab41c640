#include "cli/keyspace/value_peek.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "redis/client/topology.h"

namespace freshet::cli {
namespace {

bool is_packed(std::string_view value) {
  using namespace std::string_view_literals;
  // Pickle, Marshal, Rails 7's entries, Java and PHP.
  constexpr std::string_view kBeginnings[] = {"\x80\x02"sv, "\x80\x03"sv,     "\x80\x04"sv, "\x80\x05"sv,
                                              "\x04\x08"sv, "\x00\x04\x08"sv, "\x00\x11"sv, "\xac\xed"sv};
  const bool is_php = value.size() > 4 && value[1] == ':' && "aOs"sv.find(value[0]) != value.npos &&
                      (value.ends_with('}') || value.ends_with(';'));
  return is_php ||
         std::ranges::any_of(kBeginnings, [value](std::string_view start) { return value.starts_with(start); });
}

PeekedValue read_string_value(const std::string& value) {
  using enum PeekedValue::Kind;
  // So is the reply for a key that has gone.
  if (value.empty()) return {};
  if (is_packed(value)) return {packed, value};
  const auto parsed = nlohmann::ordered_json::parse(value, nullptr, false);
  if (parsed.is_number_integer()) return {number};
  if (!parsed.is_object()) return {other_text, value};
  PeekedValue peeked{json_object, value};
  for (const auto& field : parsed.items()) peeked.fields.push_back(field.key());
  return peeked;
}

}  // namespace

ValuePeeker::ValuePeeker(redis::Endpoint endpoint) : endpoint_(std::move(endpoint)) {
  endpoint_.no_touch = true;
}

redis::Connection& ValuePeeker::server_of(std::string_view key) {
  const redis::Host host = endpoint_.topology
                               ? endpoint_.topology->layout(now() + std::chrono::seconds(5))->node_for(key).host
                               : redis::Host{endpoint_.host, endpoint_.port};
  return servers_.try_emplace(host, endpoint_.at(host)).first->second;
}

PeekedValue ValuePeeker::peek(std::string_view key) {
  constexpr std::int64_t kMostFields = 200;
  redis::Connection& server = server_of(key);
  const auto ask = [&server](std::initializer_list<std::string_view> command) {
    return server.exchange(redis::Pipeline().add(command), now() + server.timeout()).front();
  };
  const redis::Reply start = ask({"GETRANGE", key, "0", "8191"});
  if (start.type != redis::Reply::Type::error) return read_string_value(start.text);
  if (!start.text.starts_with("WRONGTYPE")) return {};
  const redis::Reply size = ask({"HLEN", key});
  if (size.type != redis::Reply::Type::integer) return {PeekedValue::Kind::collection};
  PeekedValue peeked{PeekedValue::Kind::hash};
  if (size.integer > kMostFields) return peeked;
  const redis::Reply fields = ask({"HKEYS", key});
  for (const redis::Reply& field : fields.elements) peeked.fields.push_back(field.text);
  return peeked;
}

}  // namespace freshet::cli
