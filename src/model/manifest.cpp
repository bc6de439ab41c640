#include "model/manifest.h"

#include "model/record.h"

namespace freshet::model {
namespace {

std::string_view load_field(const RuleOutline& outline) {
  return outline.has_load ? "load" : "none";
}

RuleOutline outline_in(const Record& record) {
  return {.name = record.text(1), .key_template = record.text(2), .has_load = record.text(3) == "load"};
}

}  // namespace

RuleOutline Manifest::outline_of(const std::string& definition) const {
  const auto found = outlines.find(definition);
  return found == outlines.end() ? RuleOutline{.name = rules.at(definition).prefix + '*'} : found->second;
}

std::string Manifest::meaning_of(const std::string& definition) const {
  const auto found = meanings.find(definition);
  return found == meanings.end() ? std::string() : found->second;
}

std::string Manifest::encode() const {
  std::string text;
  append_record(text, {"v1"});
  for (const auto& [definition, pattern] : rules) {
    if (const auto why = uncached.find(definition); why != uncached.end()) {
      append_record(text, {"uncached", definition, pattern.prefix, pattern.rest, why->second});
    } else {
      append_record(text, {"rule", definition, pattern.prefix, pattern.rest});
    }
  }
  for (const auto& [definition, meaning] : meanings) append_record(text, {"meaning", definition, meaning});
  for (const auto& [definition, key] : shapes) {
    append_record(text, {"shapes", definition, key.folds ? "folds" : "exact"});
    for (const std::string& shape : key.placeholders) append_record(text, {"shape", definition, shape});
  }
  for (const auto& [definition, why] : misfits) append_record(text, {"misfit", definition, why});
  if (!split_brain.empty()) append_record(text, {"split-brain", split_brain});
  for (const auto& [name, members] : frames) {
    for (const auto& [id, fingerprint] : members) append_record(text, {"frame", name, fixed_hex(id), fingerprint});
  }
  for (const auto& [name, members] : tables) {
    append_record(text, {"table", name});
    for (const auto& [id, fingerprint] : members) append_record(text, {"member", name, fixed_hex(id), fingerprint});
  }
  for (const auto& [definition, outline] : outlines)
    append_record(text, {"outline", outline.name, outline.key_template, load_field(outline), definition});
  for (const auto& [outline, pattern] : removed) {
    append_record(text,
                  {"removed", outline.name, outline.key_template, load_field(outline), pattern.prefix, pattern.rest});
  }
  memo.append_to(text);
  return text;
}

Manifest Manifest::decode(std::string_view text) {
  Manifest manifest;
  for (const Record& record : parse_records(text, 1, "rule list")) {
    if (record.name() == "rule" || record.name() == "uncached")
      manifest.rules[record.text(1)] = {record.text(2), record.text(3)};
    if (record.name() == "uncached") manifest.uncached[record.text(1)] = record.text(4);
    if (record.name() == "meaning") manifest.meanings[record.text(1)] = record.text(2);
    if (record.name() == "shapes") manifest.shapes[record.text(1)].folds = record.text(2) == "folds";
    if (record.name() == "shape") manifest.shapes[record.text(1)].placeholders.push_back(record.text(2));
    if (record.name() == "misfit") manifest.misfits[record.text(1)] = record.text(2);
    manifest.memo.read(record);
    if (record.name() == "split-brain") manifest.split_brain = record.text(1);
    if (record.name() == "frame") manifest.frames[record.text(1)][record.number(2)] = record.text(3);
    if (record.name() == "table") manifest.tables.try_emplace(record.text(1));
    if (record.name() == "member") manifest.tables[record.text(1)][record.number(2)] = record.text(3);
    if (record.name() == "outline") manifest.outlines[record.text(4)] = outline_in(record);
    if (record.name() == "removed") manifest.removed.push_back({outline_in(record), {record.text(4), record.text(5)}});
  }
  return manifest;
}

}  // namespace freshet::model
