#include "follower/watermark_writer.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/random.h"
#include "base/text.h"

namespace freshet::follower {
namespace {

std::optional<model::Watermark> decode_if_sound(const std::string& text) {
  if (text.empty()) return std::nullopt;
  try {
    return model::Watermark::decode(text);
  } catch (const FormatError& error) {
    log::warning("ignoring a damaged watermark: {}", error.what());
    return std::nullopt;
  }
}

}  // namespace

WatermarkWriter::WatermarkWriter(model::Store& store) : store_(store) {
  read();
}

void WatermarkWriter::read() {
  model::Checkpoint stored = store_.read_checkpoint();
  text_ = std::move(stored.watermark);
  watermark_ = decode_if_sound(text_);
  if (watermark_ && watermark_->manifest == digest(stored.manifest))
    manifest_ = model::Manifest::decode(stored.manifest);
}

void WatermarkWriter::claim(model::Watermark mark, const model::Manifest& manifest) {
  mark.term = (watermark_ ? watermark_->term : 0) + 1;
  mark.nonce = random_number();
  mark.server = store_.server();
  write(std::move(mark), &manifest);
}

void WatermarkWriter::move(model::Watermark mark, const model::Manifest* manifest) {
  const model::Watermark& last = *watermark_;
  mark.era = last.era;
  mark.term = last.term;
  mark.nonce = last.nonce;
  mark.server = last.server;
  mark.manifest = last.manifest;
  // A replay covers old ground, and what the watermark said of that ground is still true.
  mark.applied = std::max(mark.applied, last.applied);
  mark.swept = std::max(mark.swept, last.swept);
  mark.as_of = mark.as_of == Micros(0) ? last.as_of : mark.as_of;
  mark.begun = std::max(mark.begun, last.begun);
  if (manifest != nullptr || mark != last) write(std::move(mark), manifest);
}

void WatermarkWriter::write(model::Watermark mark, const model::Manifest* manifest) {
  model::Checkpoint next;
  if (manifest != nullptr) {
    next.manifest = manifest->encode();
    mark.manifest = digest(next.manifest);
  }
  next.watermark = mark.encode();
  if (!store_.replace_checkpoint(text_, next)) throw WatermarkLost(explain_loss());
  text_ = std::move(next.watermark);
  watermark_ = std::move(mark);
  if (manifest != nullptr) manifest_ = *manifest;
}

std::string WatermarkWriter::explain_loss() {
  const model::Checkpoint stored = store_.read_checkpoint();
  if (stored.watermark.empty() || stored.manifest.empty()) return "the watermark is gone from Redis";
  const std::optional<model::Watermark> found = decode_if_sound(stored.watermark);
  if (found && (!watermark_ || found->term > watermark_->term)) return "another follower has taken the lead";
  return "Redis failed over, or its watermark was changed";
}

}  // namespace freshet::follower
