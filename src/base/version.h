#pragma once

#define WARPLINT_VERSION "0.1.0"
