#include "rules/mapping/invalidation_trace.h"

#include <algorithm>

#include "model/recent_changes.h"
#include "model/record.h"

namespace freshet::rules {

std::string InvalidationTrace::shortened(std::string_view key) {
  if (key.size() <= kLongestKey) return std::string(key);
  return std::string(key.substr(0, kLongestKey)) + "..." + model::fixed_hex(model::key_hash(key));
}

void InvalidationTrace::begin(const model::Change& change, model::Offset commit, Micros time) {
  if (change.kind == model::Change::Kind::relink) return;
  auto table = std::ranges::find(tables_, change.relation);
  if (table == tables_.end()) table = tables_.insert(table, change.relation);
  const TracedChange traced{commit, time, static_cast<std::uint32_t>(table - tables_.begin()), change.kind};
  if (is_full()) {
    current_ = shared_source(traced);
    return;
  }
  if (sources_.empty() || sources_.back() != traced) sources_.push_back(traced);
  current_ = static_cast<ChangeIndex>(sources_.size() - 1);
}

InvalidationTrace::ChangeIndex InvalidationTrace::shared_source(const TracedChange& change) {
  const auto [shared, is_new] =
      shared_sources_.try_emplace({change.table, change.kind}, static_cast<ChangeIndex>(sources_.size()));
  if (is_new) sources_.push_back(change);
  if (TracedChange& latest = sources_[shared->second]; change.commit > latest.commit) latest = change;
  return shared->second;
}

void InvalidationTrace::add_key(const Provenance& provenance, std::string_view key) {
  if (!add_step(provenance)) return;
  key.size() > kLongestKey ? add_piece(shortened(key)) : add_piece(key);
  drop_if_repeated();
}

void InvalidationTrace::add_pattern(const Provenance& provenance, const KeyTemplate& key,
                                    std::span<const std::optional<std::string_view>> values,
                                    const model::KeyPattern& whole) {
  if (!add_step(provenance)) return;
  wholes_.try_emplace(provenance.rule, whole);
  std::string piece;
  for (const KeyTemplate::Part& part : key.parts()) {
    if (part.kind == KeyTemplate::Part::Kind::literal) {
      piece += part.text;
    } else if (part.kind == KeyTemplate::Part::Kind::placeholder && values[part.placeholder] &&
               values[part.placeholder]->size() <= kLongestKey) {
      piece += *values[part.placeholder];
    } else {
      add_piece(piece);
      piece.clear();
    }
  }
  add_piece(piece);
  drop_if_repeated();
}

// Most updates give the same key for the old row and for the new.
void InvalidationTrace::drop_if_repeated() {
  if (steps_.size() < 2) return;
  const Step& last = steps_.back();
  const Step& before = steps_[steps_.size() - 2];
  if (last.from.origin != before.from.origin || last.from.rule != before.from.rule || last.pieces != before.pieces)
    return;
  for (std::size_t index = 0; index < last.pieces; ++index) {
    if (piece(last, index) != piece(before, index)) return;
  }
  piece_ends_.resize(last.first_piece);
  text_.resize(piece_ends_.back());
  steps_.pop_back();
}

bool InvalidationTrace::add_step(const Provenance& provenance) {
  if (is_full()) {
    Provenance shared = provenance;
    shared.origin = shared_source(TracedChange(source(provenance)));
    ++unnamed_[shared];
    return false;
  }
  steps_.push_back({provenance, static_cast<std::uint32_t>(piece_ends_.size())});
  return true;
}

void InvalidationTrace::add_piece(std::string_view piece) {
  text_ += piece;
  piece_ends_.push_back(static_cast<std::uint32_t>(text_.size()));
  ++steps_.back().pieces;
}

std::string_view InvalidationTrace::piece(const Step& step, std::size_t index) const {
  const std::size_t place = step.first_piece + index;
  const std::size_t begin = place == 0 ? 0 : piece_ends_[place - 1];
  return std::string_view(text_).substr(begin, piece_ends_[place] - begin);
}

bool InvalidationTrace::fits(const Step& step, std::string_view key) const {
  const std::string_view first = piece(step, 0);
  if (!key.starts_with(first)) return false;
  key.remove_prefix(first.size());
  const std::size_t last = step.pieces - 1U;
  for (std::size_t index = 1; index < last; ++index) {
    const std::size_t found = key.find(piece(step, index));
    if (found == std::string_view::npos) return false;
    key.remove_prefix(found + piece(step, index).size());
  }
  return key.ends_with(piece(step, last));
}

void InvalidationTrace::shrink() {
  sources_.shrink_to_fit();
  steps_.shrink_to_fit();
  piece_ends_.shrink_to_fit();
  text_.shrink_to_fit();
}

std::size_t InvalidationTrace::weight() const {
  constexpr std::size_t kNode = 128;
  std::size_t weight = sizeof(InvalidationTrace) + text_.capacity() + sources_.capacity() * sizeof(TracedChange) +
                       steps_.capacity() * sizeof(Step) + piece_ends_.capacity() * sizeof(std::uint32_t) +
                       tables_.capacity() * sizeof(tables_.front()) + kNode * unnamed_.size();
  for (const auto& [rule, whole] : wholes_) weight += kNode + whole.prefix.size() + whole.rest.size();
  for (const auto& [cause, rules] : wholesale_) weight += cause.second.size() + kNode * (1 + rules.size());
  return weight;
}

}  // namespace freshet::rules
