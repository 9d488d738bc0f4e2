# The lab's guest: one boot sector, whose load is set by the last key pressed.
#
#   0 to 9   use that many tenths of a thread
#   :        use a whole thread (the character after 9)
#   d        rewrite 48 MiB of memory, over and over
#
# The key is kept in DR0, which the BIOS leaves alone and the monitor can show. A register does not
# outlast a reboot, so a guest that still has its key after a move was moved live.
#
# A share is of time really spent running, so it holds while other programs compete for the
# processor: every cycle that passes adds its share to a debt, and only unbroken running pays it off.

        .set BOOTED, 0x1ab00            # DR0 is this plus the key
        .set DESCHEDULED, 1 << 20       # a longer gap between clock readings means that QEMU was descheduled
        .set LONGEST_GAP, 1 << 28
        .set GREATEST_DEBT, 1 << 30
        .set FIRST_PAGE, 4 << 20
        .set LAST_PAGE, 52 << 20

        .code16
        .globl _start
_start: xor %ax, %ax
        mov %ax, %ds
        mov $0x2401, %ax                # open the A20 gate
        int $0x15
        sti
        mov $'0', %al

on_key: mov $BOOTED, %ebx
        mov %al, %bl
        mov %ebx, %dr0
        xor %edi, %edi                  # the debt, in cycles
        rdtsc
        mov %eax, %esi                  # the last reading of the clock

next:   mov $1, %ah                     # is a key waiting?
        int $0x16
        jz 1f
        xor %ah, %ah
        int $0x16
        jmp on_key
1:      cmp $'d', %bl
        je dirty

        rdtsc
        xchg %eax, %esi
        mov %esi, %ecx
        sub %eax, %ecx                  # cycles since the last reading
        cmp $DESCHEDULED, %ecx
        ja 2f
        sub %ecx, %edi
2:      cmp $LONGEST_GAP, %ecx
        jbe 3f
        mov $LONGEST_GAP, %ecx
3:      movzbl %bl, %eax
        sub $'0', %al
        mul %ecx
        mov $10, %ecx
        div %ecx
        add %eax, %edi
        cmp $GREATEST_DEBT, %edi
        jle 4f
        mov $GREATEST_DEBT, %edi
4:      cmp $':', %bl
        je next
        test %edi, %edi
        jg next
        xor %edi, %edi
        hlt                             # until the next timer tick or key
        jmp next

# QEMU's emulator does not hold real mode to its 64 KiB segments.
dirty:  mov $FIRST_PAGE, %eax
5:      addr32 incl (%eax)
        add $4096, %eax
        cmp $LAST_PAGE, %eax
        jb 5b
        jmp next

        .org 510
        .word 0xaa55
