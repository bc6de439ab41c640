#include "model/watermark.h"

#include "base/error.h"
#include "model/record.h"

namespace freshet::model {
namespace {

void read_sweeping(const Record& record, Watermark& mark) {
  const KeyPattern pattern{record.text(1), record.text(2)};
  if (record.size() < 5) {
    mark.sweeping.insert(pattern);
    return;
  }
  const Micros lag(static_cast<Micros::rep>(record.number(3)));
  if (lag < Micros(0)) throw FormatError("the watermark has a lag below zero");
  add_deferral(mark.deferred, pattern, {lag, record.number(4)});
}

}  // namespace

std::set<KeyPattern> Watermark::pending() const {
  std::set<KeyPattern> patterns = sweeping;
  for (const Purge& purge : purging) patterns.insert(purge.pattern);
  return patterns;
}

std::string Watermark::encode() const {
  std::string text;
  append_record(text, {"v1", era, fixed_hex(begun)});
  append_record(text, {"at", fixed_hex(applied), fixed_hex(swept), fixed_hex(resume),
                       fixed_hex(static_cast<std::uint64_t>(as_of.count()))});
  append_record(text, {"by", fixed_hex(term), manifest, server});
  if (nonce != 0) append_record(text, {"nonce", fixed_hex(nonce)});
  if (!node.empty()) append_record(text, {"shard", node, slots});
  if (recorded != Millis(0)) append_record(text, {"recorded", fixed_hex(static_cast<std::uint64_t>(recorded.count()))});
  if (new_shapes != 0) append_record(text, {"new-shapes", fixed_hex(new_shapes)});
  if (!anchor.empty()) append_record(text, {"anchor", anchor});
  if (kept) {
    append_record(text, {"kept", fixed_hex(kept->before), fixed_hex(static_cast<std::uint64_t>(kept->waited.count()))});
  }
  for (const Purge& purge : purging) {
    append_record(text, {"purging", purge.key_template, purge.pattern.prefix, purge.pattern.rest});
  }
  for (const KeyPattern& pattern : sweeping) append_record(text, {"sweeping", pattern.prefix, pattern.rest});
  for (const auto& [pattern, deferral] : deferred) {
    append_record(text, {"sweeping", pattern.prefix, pattern.rest,
                         fixed_hex(static_cast<std::uint64_t>(deferral.lag.count())), fixed_hex(deferral.applied)});
  }
  index.append_to(text);
  report.append_to(text);
  return text;
}

Watermark Watermark::decode(std::string_view text) {
  const std::vector<Record> records = parse_records(text, 1, "watermark");
  if (records.size() < 3 || records[1].name() != "at" || records[2].name() != "by") {
    throw FormatError("the watermark is incomplete");
  }
  Watermark mark{.era = records[0].text(1),
                 .begun = records[0].number(2),
                 .term = records[2].number(1),
                 .applied = records[1].number(1),
                 .swept = records[1].number(2),
                 .resume = records[1].number(3),
                 .as_of = Micros(static_cast<Micros::rep>(records[1].number(4))),
                 .manifest = records[2].text(2),
                 .server = records[2].text(3)};
  for (const Record& record : records) {
    if (record.name() == "nonce") mark.nonce = record.number(1);
    if (record.name() == "purging") mark.purging.insert({record.text(1), {record.text(2), record.text(3)}});
    if (record.name() == "sweeping") read_sweeping(record, mark);
    if (record.name() == "recorded") mark.recorded = Millis(static_cast<Millis::rep>(record.number(1)));
    if (record.name() == "kept") mark.kept = {record.number(1), Millis(static_cast<std::uint32_t>(record.number(2)))};
    if (record.name() == "new-shapes") mark.new_shapes = record.number(1);
    mark.index.read(record);
    mark.report.read(record);
    if (record.name() == "anchor") mark.anchor = record.text(1);
    if (record.name() == "shard") {
      mark.node = record.text(1);
      mark.slots = record.text(2);
    }
  }
  return mark;
}

}  // namespace freshet::model
