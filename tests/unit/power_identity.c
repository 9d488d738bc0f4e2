/* Tests the comparison of a BMC's system UUID with its host's. */
#include "daemon/power/identity.h"
#include "tests/unit/suite.h"

#define HOST "00112233-4455-6677-8899-aabbccddeef0"

START_TEST(a_uuid_matches_in_each_byte_order_that_bmcs_use)
{
    static const char *const forms[] = {
        "00112233-4455-6677-8899-AABBCCDDEEF0",
        "33221100-5544-7766-8899-aabbccddeef0",
        "f0 ee dd cc bb aa 99 88 77 66 55 44 33 22 11 00",
        "f0 ee dd cc bb aa 99 88 66 77 44 55 00 11 22 33",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        ck_assert_int_eq(power_match_uuids(forms[i], HOST), UUIDS_SAME);
        ck_assert_int_eq(power_match_uuids(HOST, forms[i]), UUIDS_SAME);
    }
}
END_TEST

/* A vendor derives UUIDs from serial numbers, so those of one batch are very similar. */
START_TEST(uuids_with_the_same_bytes_in_another_order_differ)
{
    ck_assert_int_eq(power_match_uuids("00112233-4455-6677-8899-aabbccddf0ee", HOST),
                     UUIDS_DIFFERENT);
    ck_assert_int_eq(power_match_uuids("00112233-5544-6677-8899-aabbccddeef0", HOST),
                     UUIDS_DIFFERENT);
}
END_TEST

START_TEST(a_placeholder_or_malformed_uuid_identifies_nothing)
{
    static const char *const texts[] = {
        NULL,
        "",
        "Not Settable",
        "00112233-4455-6677-8899-aabbccddee",
        "00112233-4455-6677-8899-aabbccddeef000",
        "00000000-0000-0000-0000-000000000000",
        "FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF",
        "03000200-0400-0500-0006-000700080009",
        "00020003-0004-0005-0006-000700080009",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        ck_assert_int_eq(power_match_uuids(texts[i], HOST), UUIDS_UNKNOWN);
        ck_assert_int_eq(power_match_uuids(HOST, texts[i]), UUIDS_UNKNOWN);
        ck_assert_int_eq(power_match_uuids(texts[i], texts[i]), UUIDS_UNKNOWN);
    }
}
END_TEST

SUITE(power_identity, a_uuid_matches_in_each_byte_order_that_bmcs_use,
      uuids_with_the_same_bytes_in_another_order_differ,
      a_placeholder_or_malformed_uuid_identifies_nothing)
