from explorer.spec.outline import index, outline
from tests.spec.documents import ref

API = """
openapi: 3.0.0
paths:
  /notes:
    post:
      summary: Add a note
      description: Titles are unique.
      security: []
      parameters: [{name: dry, in: query, description: Saves nothing., schema: {type: boolean, default: false}}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Note'}}}}
      responses:
        201: {description: Created, content: {application/json: {schema: {$ref: '#/components/schemas/Note'}}}}
        400: {description: Bad request}
        403: {description: Owners only}
        409: {description: The title is taken}
    delete:
      deprecated: true
      description: Empties the list. For good.
      responses: {204: {description: No content}, 403: {description: Owners only}}
components:
  schemas:
    Note:
      type: object
      required: [title]
      additionalProperties: false
      properties:
        id: {type: string, format: uuid, readOnly: true}
        title: {type: string, minLength: 1, maxLength: 80, pattern: '^\\S'}
        price: {type: number, minimum: 0, exclusiveMinimum: true, multipleOf: 0.5}
        tags: {type: array, maxItems: 3, items: {enum: [a, b]}}
        parent: {allOf: [{$ref: '#/components/schemas/Note'}], nullable: true, description: Never itself.}
"""


def test_index(load_file):
    assert index(load_file(API).operations).splitlines() == [
        "POST /notes [public] Add a note",
        "DELETE /notes [deprecated] Empties the list",
    ]


def test_outline_keeps_every_rule_and_says_each_once(load_file):
    assert outline(load_file(API).operations).splitlines() == [
        "POST /notes [public] Add a note",
        " Titles are unique.",
        " query dry?: bool default false /* Saves nothing. */",
        " body: Note",
        " 201: Note",
        " errors 400 403 409 /* The title is taken */",
        "DELETE /notes [deprecated]",
        " Empties the list. For good.",
        " 204",
        " errors 403",
        "Errors, unless noted: 403 /* Owners only */",
        r"type Note = {id?: string uuid readOnly, title: string len 1..80 /^\S/, "
        'price?: number >0 multipleOf 0.5, tags?: ("a"|"b")[] items ..3, '
        "parent?: Note|null /* Never itself. */} closed",
    ]


def test_a_repeated_unnamed_object_is_written_once(posting):
    address = {"properties": {f"line{n}": {"type": "string"} for n in range(8)}}
    text = outline([posting({"properties": {"home": address, "work": address}})])
    assert "{home?: T1, work?: T1}" in text
    assert text.count("line7") == 1


def test_distant_types_are_left_out_and_that_is_said(posting):
    chain = {f"S{n}": {"properties": {"next": ref(f"S{n + 1}")}} for n in range(2000)}
    text = outline([posting(ref("S0"), **chain)])
    assert "type S20 = {next?: S21}" in text
    assert len(text) < 15_000
    assert text.endswith("not shown)")
