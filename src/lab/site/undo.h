#pragma once

#include <exception>
#include <functional>
#include <string>
#include <utility>

#include "base/log.h"

namespace freshet::lab {

/// Removes something from a server at the end of its scope, however that is reached. If it cannot, it logs what is
/// left to do by hand, and sets `failed`.
class Undo {
 public:
  /// `task` completes "could not ...".
  Undo(bool& failed, std::string task, std::function<void()> undo)
      : failed_(failed), task_(std::move(task)), undo_(std::move(undo)) {}
  Undo(const Undo&) = delete;
  Undo& operator=(const Undo&) = delete;

  ~Undo() {
    try {
      undo_();
    } catch (const std::exception& error) {
      failed_ = true;
      log::error("could not {}, so do that by hand: {}", task_, error.what());
    }
  }

 private:
  bool& failed_;
  std::string task_;
  std::function<void()> undo_;
};

}  // namespace freshet::lab
