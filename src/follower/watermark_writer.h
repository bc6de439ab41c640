#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "model/manifest.h"
#include "model/store/store.h"
#include "model/watermark.h"

namespace freshet::follower {

/// The stored watermark is not the one that this follower last saw, so it must start again from the stored one.
class WatermarkLost : public Error {
 public:
  using Error::Error;
};

/// The only code that moves the watermark. Each write is a compare-and-set.
class WatermarkWriter {
 public:
  /// Reads what is stored. Throws ConfigError if a later release wrote it.
  explicit WatermarkWriter(model::Store& store);

  /// Reads it again. Only before claim().
  void read();

  /// Nothing if there is none, or if it is damaged.
  const std::optional<model::Watermark>& watermark() const { return watermark_; }

  /// What goes with watermark(); empty if that is not there.
  const model::Manifest& manifest() const { return manifest_; }

  /// Takes the lead: stores `mark` under a new term. Throws WatermarkLost.
  void claim(model::Watermark mark, const model::Manifest& manifest);

  /// Stores `mark` if it says anything new, and `manifest` unless that is null. Every delete that `mark` vouches for
  /// must have been made through the same Store. Throws WatermarkLost.
  void move(model::Watermark mark, const model::Manifest* manifest);

 private:
  void write(model::Watermark mark, const model::Manifest* manifest);
  std::string explain_loss();

  model::Store& store_;
  std::string text_;
  std::optional<model::Watermark> watermark_;
  model::Manifest manifest_;
};

}  // namespace freshet::follower
