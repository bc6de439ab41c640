#include "redis/store/requests.h"

#include <fmt/core.h>

#include <utility>

#include "model/guard.h"
#include "model/record.h"
#include "redis/scripts/send_request.lua.h"
#include "redis/scripts/take_requests.lua.h"

namespace freshet::redis {

// The leader waits for take() between its deletes, so the timeout is short.
Requests::Requests(Endpoint endpoint, std::string_view name, std::string_view list)
    : client_(std::move(endpoint), std::chrono::seconds(1)),
      key_(fmt::format("{}{}:{}", model::kOwnPrefix, name, list)) {}

void Requests::send(const model::Request& request) {
  std::string record;
  model::append_record(record, {request.kind, request.argument});
  client_.run(Pipeline().add({"EVAL", embedded::send_request_lua, "1", key_, record}));
}

std::vector<model::Request> Requests::take() {
  const std::string text =
      client_.run_unless_down(Pipeline().add({"EVAL", embedded::take_requests_lua, "1", key_})).front().text;
  if (text.empty()) return {};
  const std::vector<model::Record> records = model::parse_records(text, 1, "list of requests");
  std::vector<model::Request> requests;
  requests.reserve(records.size());
  for (const model::Record& record : std::span(records).subspan(1))
    requests.push_back({record.text(0), record.text(1)});
  return requests;
}

}  // namespace freshet::redis
