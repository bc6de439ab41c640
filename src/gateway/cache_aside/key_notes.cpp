#include "gateway/cache_aside/key_notes.h"

#include <utility>

namespace freshet::gateway {
namespace {

std::uint64_t note_hash(std::string_view key) {
  return std::hash<std::string_view>()(key);
}

}  // namespace

std::uint64_t& KeyNotes::hit_place(std::uint64_t hash) {
  constexpr std::size_t kPlaces = 256;
  hits_.resize(kPlaces);
  return hits_[hash % kPlaces];
}

const KeyNotes::Note* KeyNotes::find(std::string_view key) const {
  const auto found = notes_.find(note_hash(key));
  return found == notes_.end() || found->second.until < now() ? nullptr : &found->second;
}

KeyNotes::Note& KeyNotes::note_for(std::uint64_t hash) {
  constexpr std::size_t kMostNotes = 256;
  if (notes_.size() >= kMostNotes && !notes_.contains(hash)) {
    std::erase_if(notes_, [time = now()](const auto& entry) {
      return entry.second.until < time || entry.second.misses + entry.second.overtaken == 0;
    });
    if (notes_.size() > kMostNotes / 2) notes_.clear();
  }
  Note& note = notes_[hash];
  if (note.until < now()) note = {};
  return note;
}

void KeyNotes::hit(std::string_view key) {
  const std::uint64_t hash = note_hash(key);
  hit_place(hash) = hash;
  if (const auto found = notes_.find(hash); found != notes_.end() && found->second.filling) notes_.erase(found);
}

void KeyNotes::missed(std::string_view key, std::string_view witness, Millis window) {
  const std::uint64_t hash = note_hash(key);
  if (has_hit(key)) hit_place(hash) = 0;
  Note& note = note_for(hash);
  if (note.witness != witness && note.misses > 0) {
    note.overtaken += std::exchange(note.misses, 0);
    note.overtaken_until = note.until;
  }
  note.witness = witness;
  ++note.misses;
  note.filling = false;
  note.until = now() + window;
}

bool KeyNotes::has_hit(std::string_view key) const {
  const std::uint64_t hash = note_hash(key);
  return !hits_.empty() && hits_[hash % hits_.size()] == hash;
}

bool KeyNotes::owes_answer(std::string_view key) const {
  const Note* note = find(key);
  return note != nullptr && note->misses > 0;
}

model::LastRead KeyNotes::answer(std::string_view key, std::string_view witness, bool is_part) {
  using model::LastRead;
  const std::uint64_t hash = note_hash(key);
  const bool had_hit = has_hit(key);
  if (had_hit) hit_place(hash) = 0;
  if (!owes_answer(key)) {
    const std::string fill = is_part ? filling(key) : std::string();
    return had_hit || (!fill.empty() && fill != witness) ? LastRead::earlier : LastRead::none;
  }
  Note& note = notes_.at(hash);
  if (note.overtaken > 0 && now() <= note.overtaken_until) {
    --note.overtaken;
    return LastRead::earlier;
  }
  note.overtaken = 0;
  --note.misses;
  return note.witness == witness ? LastRead::later_miss : LastRead::earlier;
}

void KeyNotes::filled(std::string_view key, std::string_view witness, Millis pause) {
  if (!owes_answer(key)) note_for(note_hash(key)) = {std::string(witness), 0, 0, true, now() + pause};
}

std::string KeyNotes::filling(std::string_view key) const {
  const Note* note = find(key);
  return note != nullptr && note->filling ? note->witness : std::string();
}

}  // namespace freshet::gateway
