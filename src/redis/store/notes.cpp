#include "redis/store/notes.h"

#include <fmt/format.h>

#include "model/guard.h"
#include "redis/scripts/put_note.lua.h"

namespace freshet::redis {
namespace {

constexpr std::string_view kNoteVersion = "v1\n";

}  // namespace

Notes::Notes(Endpoint endpoint, std::string_view name)
    : client_(std::move(endpoint), std::chrono::seconds(1)),
      prefix_(fmt::format("{}{}:note:", model::kOwnPrefix, name)) {}

void Notes::put(std::string_view name, std::string_view text, Millis ttl) {
  client_.run_unless_down(Pipeline().add({"EVAL", embedded::put_note_lua, "1", prefix_ + std::string(name),
                                          fmt::format("{}{}", kNoteVersion, text), std::to_string(ttl.count())}));
}

std::string Notes::get(std::string_view name) {
  const std::string text = client_.run_unless_down(Pipeline().add({"GET", prefix_ + std::string(name)})).front().text;
  return text.starts_with(kNoteVersion) ? text.substr(kNoteVersion.size()) : "";
}

}  // namespace freshet::redis
