#include "memo/function_note.h"

#include "base/text.h"
#include "model/record.h"

namespace freshet::memo {
namespace {

std::string note_of(std::string_view function) {
  return "function:" + digest(function);
}

}  // namespace

std::string_view function_of(std::string_view name) {
  constexpr std::size_t kShortestDigest = 16;
  std::string_view front = name;
  for (int digests = 0; digests < 2; ++digests) {
    const std::size_t colon = front.rfind(':');
    if (colon == std::string_view::npos || front.size() - colon <= kShortestDigest)
      return name.substr(0, name.find(':'));
    front = front.substr(0, colon);
  }
  return front;
}

bool FunctionNote::add_session(const std::string& identity) {
  return sessions.size() < kMostSessions && sessions.insert(identity).second;
}

bool FunctionNote::add_shape(const std::string& id) {
  return shapes.size() < kMostShapes && shapes.insert(id).second;
}

std::optional<FunctionNote> FunctionNote::read(model::Notes& notes, std::string_view function) {
  const std::string text = notes.get(note_of(function));
  if (text.empty()) return std::nullopt;
  FunctionNote note;
  for (const std::string_view line : split(std::string_view(text).substr(0, text.size() - 1), '\n')) {
    const model::Record record(line);
    if (record.name() == "session") note.add_session(record.text(1));
    if (record.name() == "shape") note.add_shape(record.text(1));
    if (record.name() == "obstacle") note.obstacle = record.text(1);
  }
  return note;
}

void FunctionNote::write(model::Notes& notes, std::string_view function, Millis ttl) const {
  FunctionNote all = *this;
  const FunctionNote others = read(notes, function).value_or(FunctionNote());
  for (const std::string& identity : others.sessions) all.add_session(identity);
  for (const std::string& id : others.shapes) all.add_shape(id);
  std::string text;
  model::append_record(text, {"obstacle", obstacle});
  for (const std::string& identity : all.sessions) model::append_record(text, {"session", identity});
  for (const std::string& id : all.shapes) model::append_record(text, {"shape", id});
  notes.put(note_of(function), text, ttl);
}

}  // namespace freshet::memo
