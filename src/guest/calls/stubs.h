/* What stubs.S and the C code agree on. */
#ifndef GT_GUEST_CALLS_STUBS_H
#define GT_GUEST_CALLS_STUBS_H

#define GT_STUB_BYTES 16
#define GT_ROUTE_BYTES 56
#define GT_ROUTE_MASK_AT 8
#define GT_HOLD_BITS 0x7000000

/* The frame in which the argument registers are saved. */
#if defined(__x86_64__)
#define GT_INTEGER_REGISTERS 6
#else
#define GT_INTEGER_REGISTERS 8
#endif
#define GT_FLOAT_REGISTERS 4
#define GT_FLOATS_AT (8 * GT_INTEGER_REGISTERS)
#define GT_RESULT_ADDRESS_AT (GT_FLOATS_AT + 8 * GT_FLOAT_REGISTERS)
#define GT_FRAME_BYTES (GT_RESULT_ADDRESS_AT + 16)
/* The caller's stack arguments lie beyond it, the frame pointer and the return address. */
#define GT_STACK_ARGUMENTS_AT (GT_FRAME_BYTES + 16)

#endif
