#include "derive/derive.h"
