#pragma once

#include "explorer/stage.h"
#include "explorer/world.h"

namespace freshet::explorer {

/// Puts the followers, writers, readers and faults of the world's scenario on the stage.
void cast(Stage& stage, World& world);

}  // namespace freshet::explorer
