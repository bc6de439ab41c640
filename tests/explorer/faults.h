#pragma once

#include "explorer/stage.h"
#include "explorer/world.h"

namespace freshet::explorer {

/// Puts an actor on the stage for each kind of fault that the world's scenario allows.
void cast_faults(Stage& stage, World& world);

}  // namespace freshet::explorer
