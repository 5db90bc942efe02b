/* The entry points of all wrapped functions. A stub names its route and leaves the arguments where
 * they are, so one piece of code serves every signature. While a call is not wanted it jumps on to
 * the route's target; otherwise gt_wrap gets the argument registers. */
#include "guest/calls/stubs.h"

    .hidden gt_guest, gt_table_routes, gt_wrap
    .hidden gt_enter_wrapper, gt_table_stubs, gt_symbol_routes, gt_symbol_routes_end
    .hidden gt_symbol_stubs
    .globl gt_symbol_stubs
    .globl gt_enter_wrapper, gt_table_stubs, gt_symbol_routes, gt_symbol_routes_end
    .type gt_enter_wrapper, %function
    .type gt_table_stubs, %function
    .type gt_dispatch, %function
    .text
    .balign 64

#if defined(__x86_64__)

    .macro stub route
    endbr64
    lea \route(%rip), %r11
    jmp gt_dispatch
    .balign GT_STUB_BYTES
    .endm

gt_dispatch:
    .cfi_startproc
    mov gt_guest(%rip), %r10
    mov (%r10), %r10d
    test %r10d, GT_ROUTE_MASK_AT(%r11)
    jnz 2f
1:  jmp *(%r11)
2:  test $GT_HOLD_BITS, %r10d
    jnz 1b
    .size gt_dispatch, . - gt_dispatch
gt_enter_wrapper:
    endbr64
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    sub $GT_FRAME_BYTES, %rsp
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    mov %rdx, 16(%rsp)
    mov %rcx, 24(%rsp)
    mov %r8, 32(%rsp)
    mov %r9, 40(%rsp)
    movq %xmm0, GT_FLOATS_AT(%rsp)
    movq %xmm1, GT_FLOATS_AT + 8(%rsp)
    movq %xmm2, GT_FLOATS_AT + 16(%rsp)
    movq %xmm3, GT_FLOATS_AT + 24(%rsp)
    mov %rsp, %rdi
    mov %r11, %rsi
    call gt_wrap
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc

#else

    .macro stub route
    hint 34 /* bti c */
    adrp x17, \route
    add x17, x17, :lo12:\route
    b gt_dispatch
    .endm

gt_dispatch:
    .cfi_startproc
    adrp x16, gt_guest
    ldr x16, [x16, :lo12:gt_guest]
    ldr w16, [x16]
    ldr w9, [x17, GT_ROUTE_MASK_AT]
    tst w16, w9
    b.ne 2f
1:  ldar x16, [x17]
    br x16
2:  tst w16, GT_HOLD_BITS
    b.ne 1b
    .size gt_dispatch, . - gt_dispatch
gt_enter_wrapper:
    hint 34
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
    sub sp, sp, GT_FRAME_BYTES
    stp x0, x1, [sp]
    stp x2, x3, [sp, 16]
    stp x4, x5, [sp, 32]
    stp x6, x7, [sp, 48]
    stp d0, d1, [sp, GT_FLOATS_AT]
    stp d2, d3, [sp, GT_FLOATS_AT + 16]
    str x8, [sp, GT_RESULT_ADDRESS_AT]
    mov x0, sp
    mov x1, x17
    bl gt_wrap
    mov sp, x29
    ldp x29, x30, [sp], 16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
    .cfi_endproc

#endif
    .size gt_enter_wrapper, . - gt_enter_wrapper

/* An interposed symbol: its stub and its struct gt_route. One @ makes the version a hidden one. */
    .macro interpose id, symbol, version
    .globl gt_stub_\symbol\().\version
    .type gt_stub_\symbol\().\version, %function
    .symver gt_stub_\symbol\().\version, \symbol@\version
gt_stub_\symbol\().\version:
    stub .Lroute_\symbol\().\version
    .size gt_stub_\symbol\().\version, GT_STUB_BYTES
    .pushsection .rodata
.Lname_\symbol\().\version:
    .asciz "\symbol", "\version"
    .popsection
    .pushsection .data
.Lroute_\symbol\().\version:
    .quad gt_enter_wrapper
    .long 0
    .short \id, 0
    .quad .Lname_\symbol\().\version
    .zero GT_ROUTE_BYTES - 24
    .popsection
    .endm

/* The CUDA runtime has one symbol version for each major version. */
    .macro interpose_cuda name, first, last, major
    .if \first <= \major && \major <= \last
    interpose .Lid_\name, \name, libcudart.so.\major
    .endif
    .endm

    .macro function_row id, name, first, last, version
    .set .Lrows, .Lrows + 1
    .set .Lid_\id, .Lrows
    .ifc \version,libcudart.so
    interpose_cuda \name, \first, \last, 12
    interpose_cuda \name, \first, \last, 13
    .else
    .ifnb \version
    interpose .Lid_\name, \name, \version
    .endif
    .endif
    .endm

    .data
    .balign 8
gt_symbol_routes:
    .text
    .balign GT_STUB_BYTES
gt_symbol_stubs: /* in the order of their routes */
    .cfi_startproc
    .set .Lrows, 0
#define GT_ROW(id, name, api, position, first, last, version, signature) \
    function_row id, name, first, last, version
#define GT_ALIAS_ROW(id, symbol, version) interpose .Lid_##id, symbol, version
#include "api/rows.h"

/* One stub for each function id, for dispatch tables. */
gt_table_stubs:
    .set .Loffset, 0
    .rept .Lrows + 1
    stub gt_table_routes+.Loffset
    .set .Loffset, .Loffset + GT_ROUTE_BYTES
    .endr
    .size gt_table_stubs, . - gt_table_stubs
    .cfi_endproc

    .data
gt_symbol_routes_end:

/* The linker keeps a library's mark of control-flow protection only if every object has it. */
#if defined(__CET__)
#include <cet.h>
#endif
    .section .note.GNU-stack, "", %progbits
