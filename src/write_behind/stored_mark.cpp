#include "write_behind/stored_mark.h"

#include <algorithm>

#include "base/text.h"
#include "model/record.h"

namespace freshet::write_behind {
namespace {

void append_pass(std::string& text, std::string_view name, const model::Pass& pass) {
  model::append_record(text, {name, pass.last.text()});
  for (const auto& [keys, first, is_blocked, deletes] : pass.holds) {
    model::append_record(text, {"hold", keys.prefix, keys.rest, first.text(), is_blocked ? "blocked" : "waiting",
                                deletes ? "del" : "set"});
  }
}

}  // namespace

StoredMark StoredMark::of(const model::FlushMark& mark) {
  constexpr std::size_t kLongestRefusal = 1000;
  std::string refusal = mark.refusal.substr(0, kLongestRefusal);
  std::ranges::replace_if(refusal, [](char byte) { return byte < ' ' || byte > '~'; }, '?');
  if (mark.is_plain() && (refusal.empty() || mark.refused == mark.pass.last)) return {mark.pass.last.text(), refusal};

  std::string text;
  model::append_record(text, {"v2"});
  if (!refusal.empty()) model::append_record(text, {"refused", mark.refused.text(), refusal});
  append_pass(text, "pass", mark.pass);
  if (mark.earlier) append_pass(text, "earlier", *mark.earlier);
  return {"v2." + digest(text), text};
}

model::FlushMark StoredMark::decode(std::string generation) const {
  model::FlushMark mark{std::move(generation)};
  if (!last_id.starts_with('v')) {
    mark.pass.last = model::EntryId::parse(last_id);
    mark.refusal = refusal;
    if (!refusal.empty()) mark.refused = mark.pass.last;
    return mark;
  }
  model::Pass* pass = &mark.pass;
  for (const model::Record& record : model::parse_records(refusal, 2, "write-behind mark")) {
    if (record.name() == "earlier") pass = &mark.earlier.emplace();
    if (record.name() == "earlier" || record.name() == "pass") pass->last = model::EntryId::parse(record.text(1));
    if (record.name() == "hold") {
      pass->holds.push_back({{record.text(1), record.text(2)},
                             model::EntryId::parse(record.text(3)),
                             record.text(4) == "blocked",
                             record.text(5) == "del"});
    }
    if (record.name() != "refused") continue;
    mark.refused = model::EntryId::parse(record.text(1));
    mark.refusal = record.text(2);
  }
  if (of(mark).last_id != last_id) throw FormatError("the write-behind mark in SQL is damaged");
  return mark;
}

}  // namespace freshet::write_behind
