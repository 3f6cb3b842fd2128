#include "web/bundle.h"

asm(".pushsection .rodata\n"
    ".globl heapscope_page_script, heapscope_page_style\n"
    "heapscope_page_script: .incbin \"" HEAPSCOPE_BUNDLE_DIR
    "/page.js\"\n"
    ".byte 0\n"
    "heapscope_page_style: .incbin \"" HEAPSCOPE_BUNDLE_DIR
    "/page.css\"\n"
    ".byte 0\n"
    ".popsection");
