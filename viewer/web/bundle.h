#pragma once

// The page as esbuild made it.
extern "C" const char heapscope_page_script[];
extern "C" const char heapscope_page_style[];
