"""One small scene, written in each format by code that shares nothing with the readers."""

import json

from PIL import Image

WH = (256, 128)
CLASSES = ["cat", "traffic light"]
# Image, class and corners. The image c shows nothing.
IMAGES = ["a", "b", "c"]
OBJECTS = [("a", "cat", (16, 16, 48, 64)), ("a", "traffic light", (128, 32, 160, 96)), ("b", "cat", (64, 32, 128, 96))]
# By score, the cats are hit, false and hit: AP = (1 + 2/3) / 2. The light is false, then hit: AP = 1/2.
FOUND = [
    ("a", "cat", (16, 16, 48, 64), 0.9),
    ("a", "traffic light", (128, 32, 160, 96), 0.5),
    ("b", "cat", (64, 32, 128, 96), 0.7),
    ("b", "traffic light", (192, 16, 224, 48), 0.6),
    ("c", "cat", (32, 32, 64, 64), 0.8),
]
MAP = (5 / 6 + 1 / 2) / 2


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def draw(path, size=WH, colour="grey"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, colour).save(path)
    return path


def xywh(box):
    return [box[0], box[1], box[2] - box[0], box[3] - box[1]]


def fractions(box):
    x, y, w, h = xywh(box)
    return [(x + w / 2) / WH[0], (y + h / 2) / WH[1], w / WH[0], h / WH[1]]


def line(*words):
    return " ".join(map(str, words)) + "\n"


def voc_xml(objects, size=WH):
    items = "".join(
        f"<object><name>{name}</name><difficult>0</difficult><bndbox><xmin>{box[0]}</xmin><ymin>{box[1]}</ymin>"
        f"<xmax>{box[2]}</xmax><ymax>{box[3]}</ymax></bndbox></object>\n"
        for name, box in objects
    )
    return f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>\n{items}</annotation>\n"


def inria_text(boxes, size=WH):
    head = (
        f"# PASCAL Annotation Version 1.00\n\nImage size (X x Y x C) : {size[0]} x {size[1]} x 3\n"
        f'Database : "Rhône"\nObjects with ground truth : {len(boxes)} {{ "PASperson" }}\n'
        "# Top left pixel co-ordinates : (0, 0)\n"
    )
    lines = "".join(
        f'Bounding box for object {number} "PASperson" (Xmin, Ymin) - (Xmax, Ymax) : ({x1}, {y1}) - ({x2}, {y2})\n'
        for number, (x1, y1, x2, y2) in enumerate(boxes, start=1)
    )
    return (head + lines).encode("latin-1")


def tdcb_frame(objects):
    keys = ("mincol", "minrow", "maxcol", "maxrow", "score")
    return {
        "children": [{"identity": name, **dict(zip(keys, [*box, *rest], strict=False))} for name, box, *rest in objects]
    }


def on(image, rows):
    return [row[1:] for row in rows if row[0] == image]


def voc(root, objects=OBJECTS):
    for image in IMAGES:
        write(root / "Annotations" / f"{image}.xml", voc_xml(on(image, objects)))
        draw(root / "JPEGImages" / f"{image}.jpg")
    write(root / "ImageSets/Main/test.txt", "a\nb\nc\n")
    return root


def coco_document(objects=OBJECTS):
    return {
        "images": [
            {"id": 10 * at, "file_name": f"{name}.jpg", "width": WH[0], "height": WH[1]}
            for at, name in enumerate(IMAGES)
        ],
        "categories": [{"id": 3 + 4 * at, "name": name} for at, name in enumerate(CLASSES)],
        "annotations": [
            {
                "id": at,
                "image_id": 10 * IMAGES.index(image),
                "category_id": 3 + 4 * CLASSES.index(name),
                "bbox": xywh(box),
            }
            | ({"score": score[0]} if score else {})
            for at, (image, name, box, *score) in enumerate(objects)
        ],
    }


def coco(root, objects=OBJECTS):
    write(root / "annotations/instances_val2017.json", coco_document(objects))
    for image in IMAGES:
        draw(root / "val2017" / f"{image}.jpg")
    return root


def yolo(root, objects=OBJECTS):
    write(root / "data.yaml", "path: ../datasets/pets\nval: images/val\nnames:\n  0: cat\n  1: traffic light\n")
    for image in IMAGES:
        draw(root / "images/val" / f"{image}.jpg")
        if rows := on(image, objects):
            write(
                root / "labels/val" / f"{image}.txt",
                "".join(line(CLASSES.index(name), *fractions(box)) for name, box in rows),
            )
    return root


def darknet(root, objects=OBJECTS):
    write(root / "obj.data", "classes = 2\nvalid = data/valid.txt\nnames = data/obj.names\n")
    write(root / "obj.names", "cat\ntraffic light\n")
    write(root / "valid.txt", "".join(f"data/obj/{image}.jpg\n" for image in IMAGES))
    for image in IMAGES:
        draw(root / "obj" / f"{image}.jpg")
        write(
            root / "obj" / f"{image}.txt",
            "".join(line(CLASSES.index(name), *fractions(box)) for name, box in on(image, objects)),
        )
    return root


def text(root, objects=OBJECTS):
    for image in IMAGES:
        write(root / f"{image}.txt", "".join(line(name, *box) for name, box in on(image, objects)))
        draw(root / f"{image}.png")
    return root


def cvat(root, objects=OBJECTS):
    images = ""
    for image in IMAGES:
        draw(root / "images" / f"{image}.jpg")
        boxes = "".join(
            f'<box label="{name}" xtl="{x1}" ytl="{y1}" xbr="{x2}" ybr="{y2}"/>'
            for name, (x1, y1, x2, y2) in on(image, objects)
        )
        images += f'<image name="{image}.jpg" width="{WH[0]}" height="{WH[1]}">{boxes}</image>\n'
    write(root / "annotations.xml", f"<annotations>\n{images}</annotations>\n")
    return root


def tdcb(root, objects=OBJECTS):
    for image in IMAGES:
        write(root / f"labelData/test/tsinghuaDaimlerDataset/{image}_labelData.json", tdcb_frame(on(image, objects)))
        draw(root / f"leftImg8bit/test/tsinghuaDaimlerDataset/{image}_leftImg8bit.png")
    return root


def voc_results(root, found=FOUND):
    for label in CLASSES:
        rows = [line(image, score, *box) for image, name, box, score in found if name == label]
        write(root / f"comp4_det_test_{label}.txt", "".join(rows))
    return root


def coco_results(root, found=FOUND):
    write(root / "found.json", coco_document(found))
    return root


def coco_list(found=FOUND):
    return coco_document(found)["annotations"]


def text_results(root, found=FOUND):
    for image in IMAGES:
        write(root / f"{image}.txt", "".join(line(name, score, *box) for name, box, score in on(image, found)))
    return root


def yolo_results(root, found=FOUND):
    write(root / "classes.txt", "cat\ntraffic light\n")
    for image in IMAGES:
        rows = [line(CLASSES.index(name), *fractions(box), score) for name, box, score in on(image, found)]
        write(root / f"{image}.txt", "".join(rows))
    return root


def tdcb_results(root, found=FOUND):
    for image in IMAGES:
        write(root / f"{image}_detection.json", tdcb_frame(on(image, found)))
    return root


# Each with the options that so few boxes need, where two formats look alike.
TRUTHS = {voc: [], coco: [], yolo: [], darknet: [], cvat: [], tdcb: [], text: ["--truth-format", "text-xyxy"]}
RESULTS = {
    voc_results: [],
    coco_results: [],
    tdcb_results: [],
    text_results: ["--results-format", "text-xyxy"],
    yolo_results: ["--results-format", "yolo"],
}
