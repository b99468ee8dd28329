"""Small documents, each with only what its format requires."""

import io
import zipfile

OFFICE = "http://schemas.openxmlformats.org"


def pdf(*pages: str) -> bytes:
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for text in pages:
        lines = " ".join(f"({line}) Tj T*" for line in text.splitlines())
        stream = f"BT /F 12 Tf 14 TL 72 700 Td {lines} ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources{font}"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        ]
    body = "".join(f"{n} 0 obj\n{text}\nendobj\n" for n, text in enumerate(objects, start=1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def zipped(parts: dict[str, str]) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return data.getvalue()


def docx(body: str) -> bytes:
    root = f'<document xmlns="{OFFICE}/wordprocessingml/2006/main">'
    return zipped({"word/document.xml": f"{root}<body>{body}</body></document>"})


def xlsx(rows: str) -> bytes:
    relations = f"{OFFICE}/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="s" Type="{}" Target="{}"/></Relationships>'
    return zipped(
        {
            "_rels/.rels": link.format(f"{relations}/officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f'<workbook xmlns:r="{relations}">'
            '<sheets><sheet name="Beds" r:id="s"/></sheets></workbook>',
            "xl/_rels/workbook.xml.rels": link.format(f"{relations}/worksheet", "worksheets/1.xml"),
            "xl/worksheets/1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
        }
    )
