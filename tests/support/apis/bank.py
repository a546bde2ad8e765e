"""A bank: OpenAPI 3.0, Basic authentication, ids in bodies, idempotency keys, and offsets with totals in headers."""

from base64 import b64encode
from urllib.parse import urlencode

from tests.support.apis.service import (
    DATE,
    FORM,
    INTEGER,
    STRING,
    Operation,
    Service,
    array,
    between,
    choice,
    record,
    require,
    text,
)

BUGS = {
    "balance_can_be_set": "POST /accounts",
    "total_counts_the_page": "GET /accounts",
    "owner_filter_leaks": "GET /accounts",
    "anonymous_reads_account": "GET /accounts/{accountId}",
    "negative_deposit": "POST /accounts/{accountId}/deposits",
    "lost_deposit_race": "POST /accounts/{accountId}/deposits",
    "idempotency_key_ignored": "POST /transfers",
    "spends_strangers_money": "POST /transfers",
    "overdraft_race": "POST /transfers",
    "reversal_repeats": "POST /transfers/{transferId}/reversal",
    "end_before_start": "POST /mandates",
    "duplicate_reference": "POST /mandates",
    "one_sided_update_crosses": "PATCH /mandates/{mandateId}",
    "deleted_mandate_readable": "GET /mandates/{mandateId}",
    "customer_reads_audit": "GET /audit/summary",
}

PASSWORDS = {"petra": "petra-test-pass", "quinn": "quinn-test-pass", "auditor": "auditor-test-pass"}
LOGINS = {"Basic " + b64encode(f"{name}:{password}".encode()).decode(): name for name, password in PASSWORDS.items()}
CONFIG = "\n".join(
    f'[actors.{name}]\nrole = "{"admin" if name == "auditor" else "user"}"\n'
    f'auth = {{ type = "basic", username = "{name}", password = "{password}" }}\n'
    for name, password in PASSWORDS.items()
)

READ_ONLY = {"readOnly": True}
IDENTITY = {"id": STRING | READ_ONLY, "owner": STRING | READ_ONLY}
CENTS, KIND = between(1, 1_000_000), choice("current", "savings")
ACCOUNT = record(
    "label kind", **IDENTITY, label=text(40), kind=KIND, balance=INTEGER | READ_ONLY, movements=INTEGER | READ_ONLY
)
TRANSFER = record(
    "from_account_id to_account_id amount",
    **IDENTITY,
    from_account_id=STRING,
    to_account_id=STRING,
    amount=CENTS,
    memo=text(140, 0),
    state=choice("settled", "reversed") | READ_ONLY,
)
TERMS = {"min_amount": CENTS, "max_amount": CENTS, "start_date": DATE, "end_date": DATE}
REFERENCE = text(35, 3) | {"description": "Unique among the customer's mandates."}
MANDATE = record(f"account_id reference {' '.join(TERMS)}", **IDENTITY, account_id=STRING, reference=REFERENCE, **TERMS)
PAGING = {"offset": INTEGER | {"minimum": 0, "default": 0}, "limit": INTEGER | {"minimum": 1, "default": 20}}
TOTALS = {"X-Total-Count": INTEGER, "Link": STRING}
RETRY = {"Idempotency-Key": text(128) | {"description": "A retry with the same key returns the first result."}}


def build(bugs=()):
    return Bank(bugs).as_api()


class Bank(Service):
    invalid_status = 422
    lenient_query = True  # trap: a bad query value is ignored, on every operation alike
    admin = "auditor"

    def __init__(self, bugs):
        super().__init__(BUGS, bugs)
        self.transfers, self.retries, self.revoked = {}, {}, {}
        self.accounts = {
            f"acc_{n}": {
                "id": f"acc_{n}",
                "owner": owner,
                "label": "Main",
                "kind": "current",
                "balance": 5000,
                "movements": 1,
            }
            for n, owner in enumerate(["petra", "quinn", "treasury"], 1)
        }
        mandate = {"id": "man_1", "owner": "petra", "account_id": "acc_1", "reference": "POWER", "min_amount": 10}
        self.mandates = {"man_1": mandate | {"max_amount": 900, "start_date": "2024-01-01", "end_date": "2034-01-01"}}
        self.tables = {"accounts": self.accounts, "mandates": self.mandates}

    def describe(self):
        return {
            "openapi": "3.0.3",
            "info": {"title": "Bank", "version": "1", "description": "Amounts are in cents. There are no overdrafts."},
            "components": {"securitySchemes": {"basic": {"type": "http", "scheme": "basic"}}},
            "security": [{"basic": []}],
            "paths": self.paths(record("*", status=INTEGER, detail=STRING)),
        }

    def error(self, status, message, name):
        return {"status": status, "detail": message}

    def authenticate(self, request):
        if "anonymous_reads_account" in self.bugs and "authorization" not in request.headers:
            return self.admin if request.method == "GET" and "accountId" in request.params else None
        return LOGINS.get(request.headers.get("authorization"))

    def owned(self, request, rows, key=None, unguarded=False):
        row = require(rows.get(next(iter(request.params.values()), key)), 404, "not found")
        require(unguarded or request.user in (row["owner"], self.admin), 403, "it belongs to another customer")
        return row

    def visible(self, request, rows):
        return [row for row in rows.values() if request.user in (row["owner"], self.admin)]

    def insert(self, request, rows, prefix, **fields):
        key = f"{prefix}_{next(self.numbers)}"
        return rows.setdefault(key, {"id": key, "owner": request.user} | fields | request.data)

    def window(self, request, rows, miscount=False):
        start, limit = request.args["offset"], min(request.args["limit"], 100)  # trap: a clamped limit
        page = rows[start : start + limit]
        headers = {"X-Total-Count": str(len(page if miscount else rows))}
        if rows[start + limit :]:
            headers["Link"] = f'<{request.path}?{urlencode(request.args | {"offset": start + limit})}>; rel="next"'
        return 200, page, headers

    def move(self, source, target, amount):
        for account, change in ((source, -amount), (target, amount)):
            account["balance"] += change
            account["movements"] += 1

    def check_terms(self, terms, dates=True):
        require(terms["min_amount"] <= terms["max_amount"], 422, "min_amount must not exceed max_amount")
        require(not dates or terms["start_date"] <= terms["end_date"], 422, "end_date must not be before start_date")

    @Operation(
        "GET /rates", "Interest in basis points", returns=record("*", current=INTEGER, savings=INTEGER), access="public"
    )
    def rates(self, request):  # traps: public on purpose, and a value that is rightly negative
        return {"current": -10, "savings": 150}

    @Operation(
        "GET /audit/summary",
        "Totals for the whole bank. Admin only.",
        returns=record("*", accounts=INTEGER, held=INTEGER),
    )
    def audit(self, request):
        require(request.user == self.admin or "customer_reads_audit" in self.bugs, 403, "admin only")
        return {"accounts": len(self.accounts), "held": sum(row["balance"] for row in self.accounts.values())}

    @Operation(
        "GET /accounts",
        "My accounts",
        returns=array(ACCOUNT),
        query=PAGING | {"kind": KIND, "owner": STRING},
        response_headers=TOTALS,
    )
    def list_accounts(self, request):
        leaks = "owner" in request.args and "owner_filter_leaks" in self.bugs
        rows = list(self.accounts.values()) if leaks else self.visible(request, self.accounts)
        rows = [
            row for row in rows if all(request.args.get(name, row[name]) == row[name] for name in ("kind", "owner"))
        ]
        return self.window(request, rows, "total_counts_the_page" in self.bugs)

    @Operation(
        "POST /accounts", "Open an account", 201, ACCOUNT, ACCOUNT, lax={"balance_can_be_set": {"balance": INTEGER}}
    )
    def open_account(self, request):  # trap: labels may repeat
        return self.insert(request, self.accounts, "acc", balance=0, movements=0)

    @Operation("GET /accounts/{accountId}", "One account", returns=ACCOUNT)
    def read_account(self, request):
        return self.owned(request, self.accounts)

    @Operation("PUT /accounts/{accountId}", "Replace an account's settings", 200, ACCOUNT, ACCOUNT)
    def replace_account(self, request):
        account = self.owned(request, self.accounts)
        account |= request.data
        return account

    @Operation("DELETE /accounts/{accountId}", "Close an account and pay it out; its transfers stay on record", 204)
    def close_account(self, request):  # trap: history is kept
        key = self.owned(request, self.accounts)["id"]
        require(all(row["account_id"] != key for row in self.mandates.values()), 409, "the account has mandates")
        del self.accounts[key]

    @Operation(
        "POST /accounts/{accountId}/deposits",
        "Pay in cash",
        200,
        ACCOUNT,
        record("*", amount=CENTS),
        FORM,
        lax={"negative_deposit": {"amount": INTEGER | {"maximum": CENTS["maximum"]}}},
    )
    def deposit(self, request):  # trap: meant to be repeated
        account = self.owned(request, self.accounts)
        balance = account["balance"]
        self.race_window("lost_deposit_race")
        account |= {"balance": balance + request.data["amount"], "movements": account["movements"] + 1}
        return account

    @Operation(
        "GET /transfers",
        "Transfers that I sent",
        returns=array(TRANSFER),
        query=PAGING | {"min_amount": INTEGER, "max_amount": INTEGER},
        response_headers=TOTALS,
    )
    def list_transfers(self, request):
        lowest, highest = request.args.get("min_amount", 0), request.args.get("max_amount", CENTS["maximum"])
        rows = self.visible(request, self.transfers)
        return self.window(request, [row for row in rows if lowest <= row["amount"] <= highest])

    @Operation("POST /transfers", "Send money from my account to any other", 201, TRANSFER, TRANSFER, headers=RETRY)
    def send(self, request):
        data, key = request.data, request.args.get("Idempotency-Key")
        if key and (request.user, key) in self.retries and "idempotency_key_ignored" not in self.bugs:
            sent, transfer = self.retries[request.user, key]
            require(sent == data, 409, "the Idempotency-Key was used for another request")
            return transfer
        source = self.owned(request, self.accounts, data["from_account_id"], "spends_strangers_money" in self.bugs)
        target = self.owned(request, self.accounts, data["to_account_id"], unguarded=True)  # trap: anyone can be paid
        require(source is not target, 422, "from_account_id and to_account_id must differ")
        require(source["balance"] >= data["amount"], 409, "insufficient funds")
        if not key:  # keyed requests stay under the lock, so that this bug does not break retries too
            self.race_window("overdraft_race")
        self.move(source, target, data["amount"])
        transfer = self.insert(request, self.transfers, "trf", memo="", state="settled")
        self.retries[request.user, key] = data, transfer
        return transfer

    @Operation("GET /transfers/{transferId}", "One transfer", returns=TRANSFER)
    def read_transfer(self, request):
        return self.owned(request, self.transfers)

    @Operation("POST /transfers/{transferId}/reversal", "Undo a transfer", returns=TRANSFER)
    def reverse(self, request):
        transfer = self.owned(request, self.transfers)
        source, target = (self.accounts.get(transfer[name]) for name in ("from_account_id", "to_account_id"))
        if transfer["state"] == "settled":
            require(source and target, 409, "an account is closed")
            require(target["balance"] >= transfer["amount"], 409, "the money has been spent")
        elif not (source and target and "reversal_repeats" in self.bugs):
            return transfer  # trap: repeating it answers 200 and changes nothing
        self.move(target, source, transfer["amount"])
        transfer["state"] = "reversed"
        return transfer

    @Operation(
        "GET /mandates", "My direct debit mandates", returns=array(MANDATE), query=PAGING, response_headers=TOTALS
    )
    def list_mandates(self, request):
        return self.window(request, self.visible(request, self.mandates))

    @Operation("POST /mandates", "Grant a mandate", 201, MANDATE, MANDATE)
    def grant_mandate(self, request):
        self.owned(request, self.accounts, request.data["account_id"])
        self.check_terms(request.data, dates="end_before_start" not in self.bugs)
        taken = {row["reference"] for row in self.mandates.values() if row["owner"] == request.user}  # trap: per user
        require(request.data["reference"] not in taken or "duplicate_reference" in self.bugs, 409, "reference is taken")
        return self.insert(request, self.mandates, "man")

    @Operation("GET /mandates/{mandateId}", "One mandate", returns=MANDATE)
    def read_mandate(self, request):
        return self.owned(request, self.mandates | (self.revoked if "deleted_mandate_readable" in self.bugs else {}))

    @Operation("PATCH /mandates/{mandateId}", "Change a mandate's terms", 200, MANDATE, record(**TERMS))
    def change_mandate(self, request):
        mandate = self.owned(request, self.mandates)
        terms = mandate | request.data
        if "one_sided_update_crosses" in self.bugs:
            terms |= {"min_amount": CENTS["minimum"], "max_amount": CENTS["maximum"]} | request.data
        self.check_terms(terms)
        mandate |= request.data
        return mandate

    @Operation("DELETE /mandates/{mandateId}", "Delete a mandate", 204)
    def delete_mandate(self, request):
        key = self.owned(request, self.mandates)["id"]
        self.revoked[key] = self.mandates.pop(key)
