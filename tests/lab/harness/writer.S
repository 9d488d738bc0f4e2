# A guest that writes all the time: one boot sector. At each timer tick (18 a second) it counts one
# up, and writes the count to the sector of that number on its first two disks. So a write that a
# move has lost leaves a gap. It stops writing when the log is full, or its first disk fails.
#
# If BURSTS is patched, it also rewrites that many blocks of 63.5 KiB a tick, going round an area
# after the log.

        .set LOG_SECTORS, 16384
        .set AREA_SECTORS, 8192
        .set RECORD, 0x9000

        .code16
        .globl _start
_start: xor %ax, %ax
        mov %ax, %ds
        sti

next:   hlt
        incw RECORD
        mov RECORD, %ax
        cmp $LOG_SECTORS, %ax
        jae full
        mov %ax, log_at
        mov $0x80, %dl
        mov $log, %si
        call put
        jc full
        mov $0x81, %dl                  # there may be no second disk
        call put

        movzbw bursts, %cx
        jcxz next
burst:  addw $128, area_at
        andw $AREA_SECTORS - 1, area_at
        orw $LOG_SECTORS, area_at
        mov $0x80, %dl
        mov $area, %si
        call put
        loop burst
        jmp next

full:   hlt
        jmp full

put:    pusha
        mov $0x4300, %ax
        int $0x13
        popa
        ret

# The BIOS's disk address packets: size, sectors, buffer offset and segment, first sector.
log:    .word 16, 1, RECORD, 0
log_at: .quad 0
area:   .word 16, 127, 0, 0xf000        # the BIOS itself, which is not all zeroes
area_at: .quad 0

        .org 509
bursts: .byte 0
        .word 0xaa55
