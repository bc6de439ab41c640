#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "protocol/manifest.h"
#include "protocol/store.h"
#include "protocol/watermark.h"

namespace freshet::protocol {

/// The stored watermark is not the one that this follower last saw, so it must start again from the stored one.
class WatermarkLost : public Error {
 public:
  using Error::Error;
};

/// The only code that moves the watermark. Each write is a compare-and-set.
class Keeper {
 public:
  /// Reads what is stored. Throws ConfigError if a later release wrote it.
  explicit Keeper(Store& store);

  /// Nothing if there is none, or if it is damaged.
  const std::optional<Watermark>& watermark() const { return watermark_; }

  /// What goes with watermark(); empty if that is not there.
  const Manifest& manifest() const { return manifest_; }

  /// Takes the lead: stores `mark` under a new term. Throws WatermarkLost.
  void claim(Watermark mark, const Manifest& manifest);

  /// Stores `mark` if it says anything new, and `manifest` unless that is null. Every delete that `mark` vouches for
  /// must have been made through the same Store. Throws WatermarkLost.
  void move(Watermark mark, const Manifest* manifest);

 private:
  void write(Watermark mark, const Manifest* manifest);
  std::string explain_loss();

  Store& store_;
  std::string text_;
  std::optional<Watermark> watermark_;
  Manifest manifest_;
};

}  // namespace freshet::protocol
