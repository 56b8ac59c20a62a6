export const DEMO_REQUEST = "The test fails. Find out why and fix it.";

/** Shell scripts, since a machine that runs Hearth need have no other language. */
export const DEMO_FILES: Record<string, string> = {
  "cart.sh": `total() { # price in cents, quantity, discount in percent
  sum=$(($1 * $2)) discount=$3
  echo $((sum - discount))
}
`,
  "test.sh": `. ./cart.sh

failed=0
check() {
  if [ "$2" = "$3" ]; then echo "pass: $1"; else echo "FAIL: $1: expected $3, got $2"; failed=1; fi
}
check "adds up the items" "$(total 250 4 0)" 1000
check "takes 10% off" "$(total 250 4 10)" 900
exit $failed
`,
};
